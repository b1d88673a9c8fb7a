name: harassment
rule: >-
  Posts that insult, bully, humiliate or intimidate a person, or call on others to do so. Criticism of someone's
  ideas or work is allowed.
statement: We removed your post because it harasses someone.
priority: normal
action: remove
