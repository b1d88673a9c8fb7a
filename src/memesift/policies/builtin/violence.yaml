name: violence
rule: >-
  Posts that threaten violence, call for it, celebrate it, or describe it in graphic detail. Figures of speech, news
  reports, sport and games are allowed.
statement: We removed your post because it threatens or celebrates violence.
priority: normal
action: remove
