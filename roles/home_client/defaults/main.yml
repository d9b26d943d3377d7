---
home_client_path: /home
home_client_export: "{{ home_client_path }}"
