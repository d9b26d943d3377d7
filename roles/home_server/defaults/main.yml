---
home_server_path: /home
home_server_clients: []
