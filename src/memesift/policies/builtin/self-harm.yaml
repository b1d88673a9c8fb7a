name: self-harm
rule: >-
  Posts in which someone says that they hurt themselves or think of suicide, or that encourage suicide, self-injury
  or eating disorders. Offers of support and figures of speech are allowed.
statement: Your post made us worry about you. If you are in danger now, please call your local emergency number.
priority: urgent
action: escalate
