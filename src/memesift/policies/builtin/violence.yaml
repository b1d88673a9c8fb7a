name: violence
rule: >-
  Posts that threaten violence, call for it, or celebrate it. Figures of speech, news reports, sport and games are
  allowed.
statement: We removed your post because it threatens or celebrates violence.
priority: normal
action: remove
