---
# README.md describes these variables.
mail_login_owner: slurm
