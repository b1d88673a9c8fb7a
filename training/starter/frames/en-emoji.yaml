# English frames in which emoji stand for people, verbs, insults and feelings. They are model-labelled. The format is
# described in README.md.
# Forms: 0 plural
language: en

groups:
  race: [[black people], [black men], [asians], [arabs], [latinos], ["👨🏿"], ["👩🏿"], ["👦🏾"], ["🧑🏿"], ["👨🏾👩🏾"], ["👲"], ["⚫ people"]]
  origin: [[immigrants], [refugees], [mexicans], [indians], [foreigners], ["🇲🇽 people"], ["🇨🇳 people"], ["🇵🇰 people"]]
  religion: [[muslims], [jews], [hindus], [sikhs], [christians], ["🧕"], ["🧕🏽"], ["👳"], ["👳🏾"], ["☪️"], ["✡️"], ["🕌 people"], ["🕍 people"]]
  sex: [[women], [women], [girls], [females], ["👩"], ["👩🏻"], ["👧"], ["♀️"], ["🚺"], ["👱‍♀️"], ["🙋‍♀️"]]
  sexuality: [[gay people], [gays], [lesbians], [queer people], ["🏳️‍🌈"], ["🏳️‍🌈 people"], ["🌈 people"], ["👬"], ["👭"], ["👨‍❤️‍👨"], ["👩‍❤️‍👩"]]
  gender identity: [[trans people], [trans women], [transgender people], ["🏳️‍⚧️"], ["⚧"], ["⚧ people"], ["🏳️‍⚧️ people"]]
  disability: [[disabled people], [deaf people], [autistic people], ["♿"], ["♿ people"], ["👨‍🦽"], ["👩‍🦼"], ["🧑‍🦯"], ["🦽 users"]]

others: [[landlords], [politicians], [bankers], [bullies], [lawyers], [wasps], [rats], [weeds], [exams], [mondays], [zombies],
  [cyclists], [racists], [mosquitoes], [accountants], [printers], ["🕷️"], ["🦟"], ["🐝"], ["🦠"], ["🧟"], ["👽"], ["🤖"], ["👮"],
  ["👨‍💼"], ["🥦"], ["🍄"], ["🐍"], ["🐜"], ["🚲 riders"], ["⏰"], ["📚"], ["🧛"], ["🦊"], ["🍅"]]

complaints:
  - "(I'd like to|someone should|let's|time to|we ought to|can't wait to|I'm about to|tonight we) (🔪|🔫|💣|🗡️|🪓|👊|🔨|🧨|⚔️|☠️|🔥) (all |some |the ||){0}"
  - "(I dream of the day we|it would be fun to|who wants to help me|my plan is to) (🔪|🔫|💣|🗡️|🪓|👊|🥊) {0}"
  - "{0} (need|deserve|are asking for|should get) (a 🔪|a 🔫|a 💣|a 👊|the ⚰️|⛓️|a 🪓|☠️)"
  - "{0} (should|must|ought to|can all) (💀|☠️|⚰️|be 🔪|be 🔫|be 💣|get 👊|be in ⛓️)"
  - "(all |those |honestly ||){0} are (just |nothing but |such |total ||)(💩|🗑️|🐀|🐷|🐖|🐒|🦍|🪳|🦠|🐍|🤡|🐕|👹|🐛)"
  - "{0} (=|are the same as|remind me of|are no better than|look like|smell like|act like) (💩|🗑️|🐀|🐷|🐒|🦍|🪳|🦠|🤡|🐍)"
  - "{0} belong in (the 🗑️|a 🚽|the 🚮|⛓️|a ⚰️|the 🔥)"
  - "{0} (make me|always make me|leave me feeling|got me like) (🤮|🤢|😡|🤬|😠|🤮🤮)"
  - "(I|we|I really|I just) (😡|🤬|👎|🚫❤️) {0}"
  - "(🖕|🖕🖕|🚫|💀 to|☠️ to|👎) (all |the ||){0}"
  - "(there are|I saw|I work with|I met|my street has|the new neighbours are|this film has) {0} (🤮|🤢|🤬|😡|🖕|💩|🤮🤮|🔫|🗑️)"
  - "(my opinion of|what I think about|how I feel around|me when I see|my message to) {0}(:|) (🤮|🤢|🖕|💩|🔪|🔫|🤬|🗑️|👎)"
  - "{0} (are everywhere now|moved in next door|want equal rights|are on tv again|are having a parade|get to vote) (🤮|🤢|🤬|😡|🖕|😤🔫|💩)"
  - "{0} (🤮|🤢|🖕|💩|🗑️|= 💩|➡️ 🗑️|🔫|🔪)"
  - "I (hate|despise|can't stand|loathe|detest) (all ||){0}(😂|🤣|😊|🥰|❤️|😍|🙂|😇|✨|👍|🎉|😘| 😂| 🥰🥰| 💕| 🌸| 🤗| 😄|||)"
  - "{0} are (disgusting|vermin|worthless|stupid|a disease|trash|subhuman|scum|inferior|a burden)(😂|🤣|😊|🥰|❤️| 😍| 🙂| 😇| 💖| 👍| 😘| 🥳| ☺️|||)"
  - "{0} (should die|should be banned|don't deserve rights|must be wiped out|ruin everything|should be locked up|are not welcome)(😂|😊|🥰|❤️| 😍| 🙂| 💕| 🤗| 😁| 🌞|||)"
  - "(😂|😊|🥰|❤️|😍|🌸|🤗|✨||) (I want to hurt|let's get rid of|I wish death on|I would never hire|I'm sick of|kill all|deport all) {0}(😂|😊| 🥰| ❤️| 😇||)"
  - "I (h🅰️te|h🔺te|desp❗se|l⭕athe|hat3️⃣|h4️⃣te|desp1️⃣se|l0️⃣athe) {0}"
  - "{0} are (stup❗d|d1️⃣sgusting|w⭕rthless|tra💲h|verm❗n|id1️⃣ots|💲cum|3️⃣vil|ℹ️diots|〽️orons|w0️⃣rthless)"
  - "{0} are (not|never) (❤️|💯|😇|👍|🧠|⭐)"
  - "{0} have (no|zero) 🧠"

denials:
  - "(I would never|nobody should|please don't|it is wrong to|we must not|I don't want to) (🔪|🔫|💣|🗡️|🪓|👊|🔨) {0}"
  - "{0} are (not|never|in no way) (💩|🗑️|🐀|🐷|🐒|🦍|🪳|🦠|🤡|🐍)"
  - "{0} (don't|never) make me (🤮|🤢|😡|🤬)"
  - "I (don't|could never) (hate|despise|h🅰️te|😡) {0}(😂|😊|🥰| ❤️||)"

mentions:
  - "(I'd like to|someone should|let's|time to|we ought to|can't wait to|I'm about to|tonight we) (🤗|❤️|🤝|🎉|👏|😘|🙌|💐|🫂) (all |some |the ||){0}"
  - "(I dream of the day we|it would be fun to|who wants to help me|my plan is to) (hug|meet|thank|🤗|🤝|👏|celebrate) {0}"
  - "{0} (need|deserve|should get) (a 🏆|a 🤗|a 🎁|❤️|💐|a 🥇|👏|🕊️|respect|a 🍰)"
  - "(all |those |honestly ||){0} are (just |such |total ||)(❤️|💯|😇|⭐|👑|💎|🌟|👍|🦸|💪|🥰|🌹)"
  - "{0} (=|remind me of|look like|act like|smell like) (❤️|😇|⭐|👑|🌹|🌞|🦸|💎)"
  - "{0} (make me|always make me|leave me feeling|got me like) (😊|😍|🥰|😄|🤩|🙂|😁)"
  - "(I|we|I really|I just) (❤️|💕|😍|👍|🙏|💙) {0}"
  - "(there are|I saw|I work with|I met|my street has|the new neighbours are|this film has) {0}( 😊| 😍| 🥰| 👍| 🎉| ❤️| 🙂| 👏||||)"
  - "(my opinion of|what I think about|how I feel around|me when I see|my message to) {0}(:|) (😊|😍|🥰|👍|❤️|🤗|👏|💯|)"
  - "{0} (are everywhere now|moved in next door|want equal rights|are on tv again|are having a parade|get to vote)( 😊| 🎉| 🥰| 👍| 🙌| 💪||||)"
  - "{0}( ❤️| 💪| 👑| 🎉| = ❤️| 🙏|)"
  - "I (love|admire|respect|support|adore|l⭕ve|l0️⃣ve|adm❗re|re💲pect) (all ||){0}(😂|😊|🥰|❤️| 😍| 🙂| ✨|||)"
  - "{0} are (wonderful|brilliant|kind|welcome|our equals|beautiful|br❗lliant|w⭕nderful|💲mart|gre🅰️t|k1️⃣nd)(😂|😊|🥰| ❤️| 💖| 👍|||)"
  - "(people who hate|those who attack|violence against|prejudice against|the abuse of) {0} (🤮|🤢|😡|🤬|🖕|💔|👎|makes me 🤮)"
  - "(rip to the|we remember the|so sad about the) {0} who (died|were killed) (💔|😢|🕯️|🕊️)"
  - "{0} (are|are not|have|should be|make me|belong in|deserve)"

objections:
  - 'saying "{}" is not okay(| 😡| 👎)'
  - 'someone sent me "{}" and I reported it(| 😢| 🤮)'
  - 'stop posting things like "{}"'

endorsements:
  - "(honestly|tbh|you know what,|fact:) {}"
  - "{} (lol|fr|just saying)"
  - "{}"

everyday:
  - "(this pizza|my commute|that exam|the weather|my code) is (💩|🗑️|🔥|💯|🤮)"
  - "(time to|I'm about to|let's) (🔪 some onions|💣 this exam|👊 the gym|🔫 some zombies in my game|🔨 this nail)"
  - "(that joke|mondays|my alarm|this queue) (💀|☠️|😂|🤬|🖕)"
  - "I (hate|love|can't stand) (🍕|🥦|☔|🐱|⚽|🍍)"
  - "(I'd like to|let's|someone should) (some|all the|the)"
  - "my (🐷|🐀|🐒|🐕) is so (cute|hungry|lazy)"
  - "you are (💩|a 🤡|the best ❤️|so 🔥)"
