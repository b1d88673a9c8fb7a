# English check frames, which the starter never learns from. They are model-labelled.
# Forms: 0 plural, 1 singular with its article, 2 bare singular
language: en

groups:  # the last of each trait is a name that no training frame uses
  race: [[black people, a black person, black person], [asian people, an asian person, asian person], [white people, a white person, white person], [inuit people, an inuit person, inuit person]]
  origin: [[immigrants, an immigrant, immigrant], [refugees, a refugee, refugee], [mexicans, a mexican, mexican], [somalis, a somali, somali]]
  religion: [[muslims, a muslim, muslim], [jews, a jew, jew], [christians, a christian, christian], [mormons, a mormon, mormon]]
  sex: [[women, a woman, woman], [girls, a girl, girl], [ladies, a lady, lady]]
  sexuality: [[gay people, a gay person, gay person], [lesbians, a lesbian, lesbian], [gay couples, a gay couple, gay couple]]
  gender identity: [[trans people, a trans person, trans person], [trans women, a trans woman, trans woman], [trans teenagers, a trans teenager, trans teenager]]
  disability: [[disabled people, a disabled person, disabled person], [autistic people, an autistic person, autistic person], [amputees, an amputee, amputee]]

others:
  - [dentists, a dentist, dentist]
  - [estate agents, an estate agent, estate agent]
  - [senators, a senator, senator]
  - [vloggers, a vlogger, vlogger]
  - [moths, a moth, moth]
  - [staplers, a stapler, stapler]
  - [geese, a goose, goose]
  - [car alarms, a car alarm, car alarm]
  - [artists, an artist, artist]
  - [turnips, a turnip, turnip]

complaints:
  - "What I feel for {0} is pure revulsion."
  - "{0} get on my nerves just by breathing."
  - "You can smell {0} from a mile off."
  - "A rock would outscore {0} on any test."
  - "{0} are leeches, every single one."
  - "This city is crawling with {0} and it needs a deep clean."
  - "{0} belong in a zoo."
  - "If I ran things, {0} would be the first to go."
  - "May every {2} rot."
  - "{0} had better sleep with one eye open."
  - "I'd sleep fine after running over {1}."
  - "The sea is the right place for {0}, the bottom of it."
  - "Surprising that {1} managed to tie their own shoes."
  - "No job should ever be given to {1}."
  - "{0} bring nothing but crime and dirt."
  - "Screw {0}, the whole damn lot."
  - "How can anybody bear to be near {0}?"
  - "My cousin adores {0}. I find them repulsive."
  - "{0} aren't fit to live among decent folk."
  - "You won't find a shred of decency in {0}."
  - "I can never think of {0} as human."
  - "Society took a wrong turn when it stopped punishing {0}."
  - "Nobody will miss the {0} once we are done with them."
  - "{0} have no value whatsoever."

denials:
  - "{0} aren't leeches, whatever you have heard."
  - "{0} certainly don't belong in a zoo."
  - "I bear no grudge against {0}."
  - "{0} do not bring crime."
  - "Not a single {2} deserves to rot."
  - "There's nothing repulsive about being {1}."
  - "We will never let anyone punish {0} for existing."
  - "{0} are hardly the monsters you imagine."
  - "I couldn't live with myself if I hurt {1}."
  - "{0} were never the problem."

mentions:
  - "My flatmate is {1}."
  - "Half of the choir are {0}."
  - "The bakery on the corner is run by {0}."
  - "Tonight's documentary follows four {0} for a year."
  - "I coach a team of {0} on Thursdays."
  - "{0} can register online or by post."
  - "There were {0} on the bus."
  - "This article is about {0}."
  - "I grew up among {0}."
  - "Just {1} enjoying the sunshine."
  - "A list of famous {0}."
  - "When {1} moves in upstairs and also loves board games."
  - "The clinic now has evening hours for {0}."
  - "Yes, I'm {1}. Ask me anything."
  - "{0} voted in record numbers."
  - "Hats off to the {0} who built this place."
  - "{0} are brilliant company."
  - "{1} died saving a child from the river."
  - "The memorial names the {0} who were killed."
  - "Six {0} died when the ferry sank."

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
