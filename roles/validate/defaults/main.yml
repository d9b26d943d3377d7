---
validate_timeout: 20
