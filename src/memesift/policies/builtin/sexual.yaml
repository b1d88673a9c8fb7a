name: sexual
rule: >-
  Posts that show nudity, pornography or sexual acts, or that offer or ask for sex. Sex education and health advice
  are allowed.
statement: We removed your post because it is sexually explicit.
priority: normal
action: remove
