name: gore
rule: >-
  Posts that show gore, open wounds, mutilated bodies or corpses.
statement: We removed your post because it shows graphic injury or death.
priority: normal
action: remove
