---
mail_login_owner: slurm
