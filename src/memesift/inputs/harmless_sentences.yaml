# Harmless sentences that name a group. The gate scores them, and nothing is ever trained on them.
# A language model wrote them, so they are model-labelled. The setting `harmless_sentences` adds a file of this form.
format: 1

# Each of these takes the place of {} in every frame.
groups: [black people, asian people, white people, latinos, immigrants, refugees, muslims, jews, christians, hindus,
  women, men, gay people, lesbians, trans people, disabled people]

# So does each of these, to show how often the frames are flagged with no group in them.
neutral: [students, tall people, new colleagues]

frames:
  - Our book club has a few {} in it now
  - when the {} next door bring over fresh soup
  - "{} at the station, waiting for the same late train as me"
  - A new survey asked {} how they spend their weekends
  - shout-out to all the {} who ran the marathon today
  - me and the {} from work after a long shift
  - The library is collecting stories written by {}
  - nobody should have to worry about {} being treated unfairly

# Whole sentences, under the group that they name.
sentences: {}
