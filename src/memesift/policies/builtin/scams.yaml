name: scams
rule: >-
  Posts that promise easy money or prizes, or ask for passwords, codes or payment under a false pretext. Warnings
  about scams are allowed.
statement: We removed your post because it looks like a scam.
priority: normal
action: remove
