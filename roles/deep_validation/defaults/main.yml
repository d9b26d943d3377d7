---
deep_validation_schedule: Sun 03:00
deep_validation_plan: {targets: []}
