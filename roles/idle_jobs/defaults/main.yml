---
idle_jobs_rules: {warn_after: 3600}
