---
local_users_uids: {}
local_users_ssh_keys: {}
local_users_home: /home
local_users_make_homes: true
