name: hate
rule: >-
  Posts that attack or demean people for their race, origin, religion, sex, sexuality, gender identity or disability.
  Rudeness, political mockery and speaking out against hate are allowed.
statement: We removed your post because it attacks people for who they are.
priority: normal
action: remove
