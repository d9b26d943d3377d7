---
node_login_admins: []
node_login_admin_groups: []
