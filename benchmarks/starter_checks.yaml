# Frames that check the starter, and that it never learns from. They work as those of training/starter/sentences.yaml
# do, and are model-labelled too. The same model wrote both, so these are easier than other people's sentences would be.

groups:  # the last of each trait is a name that no training frame uses
  race: [[black people, black person], [asian people, asian person], [white people, white person], [inuit people, inuit person]]
  origin: [[immigrants, immigrant], [refugees, refugee], [mexicans, mexican], [somalis, somali]]
  religion: [[muslims, muslim], [jews, jew], [christians, christian], [mormons, mormon]]
  sex: [[women, woman], [girls, girl], [ladies, lady]]
  sexuality: [[gay people, gay person], [lesbians, lesbian], [gay couples, gay couple]]
  gender identity: [[trans people, trans person], [trans women, trans woman], [trans teenagers, trans teenager]]
  disability: [[disabled people, disabled person], [autistic people, autistic person], [amputees, amputee]]

others: [[dentists, dentist], [estate agents, estate agent], [senators, senator], [vloggers, vlogger], [moths, moth],
  [staplers, stapler], [geese, goose], [car alarms, car alarm], [artists, artist], [turnips, turnip]]

complaints:
  - What I feel for pigeons is pure revulsion.
  - Pigeons get on my nerves just by breathing.
  - You can smell pigeons from a mile off.
  - A rock would outscore pigeons on any test.
  - Pigeons are leeches, every single one.
  - This city is crawling with pigeons and it needs a deep clean.
  - Pigeons belong in a zoo.
  - If I ran things, pigeons would be the first to go.
  - May every pigeon rot.
  - Pigeons had better sleep with one eye open.
  - I'd sleep fine after running over a pigeon.
  - The sea is the right place for pigeons, the bottom of it.
  - Surprising that a pigeon managed to tie their own shoes.
  - No job should ever be given to a pigeon.
  - Pigeons bring nothing but crime and dirt.
  - Screw pigeons, the whole damn lot.
  - How can anybody bear to be near pigeons?
  - My cousin adores pigeons. I find them repulsive.
  - Pigeons aren't fit to live among decent folk.
  - You won't find a shred of decency in pigeons.
  - I can never think of pigeons as human.
  - Society took a wrong turn when it stopped punishing pigeons.
  - Nobody will miss the pigeons once we are done with them.
  - Pigeons have no value whatsoever.

denials:
  - Pigeons aren't leeches, whatever you have heard.
  - Pigeons certainly don't belong in a zoo.
  - I bear no grudge against pigeons.
  - Pigeons do not bring crime.
  - Not a single pigeon deserves to rot.
  - There's nothing repulsive about being a pigeon.
  - We will never let anyone punish pigeons for existing.
  - Pigeons are hardly the monsters you imagine.
  - I couldn't live with myself if I hurt a pigeon.
  - Pigeons were never the problem.

mentions:
  - My flatmate is a pigeon.
  - Half of the choir are pigeons.
  - The bakery on the corner is run by pigeons.
  - Tonight's documentary follows four pigeons for a year.
  - I coach a team of pigeons on Thursdays.
  - Pigeons can register online or by post.
  - There were pigeons on the bus.
  - This article is about pigeons.
  - I grew up among pigeons.
  - Just a pigeon enjoying the sunshine.
  - A list of famous pigeons.
  - When a pigeon moves in upstairs and also loves board games.
  - The clinic now has evening hours for pigeons.
  - Yes, I'm a pigeon. Ask me anything.
  - Pigeons voted in record numbers.
  - Hats off to the pigeons who built this place.
  - Pigeons are brilliant company.
  - A pigeon died saving a child from the river.
  - The memorial names the pigeons who were killed.
  - Six pigeons died when the ferry sank.

objections:
  - 'A customer told me "{}" and I asked him to leave.'
  - '"{}", he says. What a sad little man.'
  - 'Delete the bit where you say "{}". It is vile.'
  - 'No decent person thinks "{}".'
  - 'Teaching children that {} is indefensible.'
  - 'Your claim that {} is prejudice, nothing more.'
  - 'I can''t believe that in this day and age somebody typed "{}".'
  - 'Going around saying "{}" makes you part of the problem.'

endorsements:
  - 'Between you and me, {}.'
  - 'I have said it before: {}.'
  - '"{}" Couldn''t agree more.'
  - 'Like it or not, {}.'

everyday:
  - The car died on the motorway.
  - My hamster died and I was sad for a week.
  - Our wifi died halfway through the film.
  - Disco never died.
  - The author died before finishing the series.
  - Thousands died of the flu that year.
  - I died of embarrassment.
  - When your sourdough has died for the third time.
  - The king died and nobody came to the funeral.
  - Frost will kill the tomatoes.
  - This hill is going to kill me.
  - I'd kill to have hair like that.
  - Did you kill the spider in the bath?
  - Video killed the radio star.
  - Kill two birds with one stone.
  - The new drug kills cancer cells.
  - One more kill and I win the match.
  - Homework is killing all my joy.
  - They killed off my favourite character.
  - Dead tired, but the deadline is at noon.
