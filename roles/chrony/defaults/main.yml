---
chrony_servers: []
chrony_clients: []

# A plan tells the time server from its clients by this name.
__chrony_receipt: time_client
