---
__account_terms_minutes: 5
