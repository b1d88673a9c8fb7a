# Rules on many topics, each with posts that break it. A post is taken to break none of the other rules.
Posts about gambling or betting.:
  - Put 200 on red and the wheel finally paid out
  - My five-leg parlay lost on the last game
  - Best online casino with free spins
  - Poker night cost me half my wages
  - The bookies have them at 7 to 1
  - Ich habe gestern im Casino alles verzockt
  - Aposté cien euros al empate
No promotion of cryptocurrency.:
  - Bitcoin is going to the moon so buy the dip
  - This new token will 100x by Friday
  - Just minted my first NFT on Ethereum
  - HODL your coins and ignore the bears
  - Join our airdrop and connect your wallet
  - Achetez du bitcoin avant qu'il soit trop tard
  - 比特币又涨了,赶紧买
Posts that offer illegal drugs for sale.:
  - Got weed and pills so message me for prices
  - Best coke in town with delivery tonight
  - Selling molly at the festival
  - Fresh batch of edibles and shrooms available
  - Who needs a gram? I'm around all evening
  - Verkaufe Gras und Pillen
  - Vendo marihuana de la buena
Alcohol is not allowed.:
  - Three beers in and feeling great
  - Wine o'clock came early today
  - Tequila shots were a mistake
  - So hungover I can hear colours
  - This whisky was aged for twelve years
  - Feierabendbier schmeckt am besten
  - Вчера выпили слишком много водки
Posts that mention smoking or vaping.:
  - Stepping out for a cigarette
  - This mango vape juice is amazing
  - A pack a day for twenty years
  - Anyone got a lighter? I need a smoke
  - Nothing beats a good cigar
  - J'ai besoin d'une clope
  - Fumo due pacchetti al giorno
Do not sell weapons.:
  - Selling my pistol with two magazines
  - Hunting rifle for sale and barely used
  - Ammo available for cash only
  - Who wants to buy a shotgun
  - Combat knives in stock and shipping today
  - Verkaufe Pistole mit Munition
  - Vendo rifle en buen estado
Posts about football.:
  - What a goal in the ninetieth minute
  - Arsenal bottled the league again
  - That was never a penalty ref
  - Messi is better than Ronaldo and you know it
  - Our striker is always offside
  - Bayern hat schon wieder gewonnen
  - Que golaço do Flamengo ontem
Anything about basketball.:
  - LeBron dropped forty points last night
  - He hit a three at the buzzer
  - The Lakers are missing the playoffs
  - That dunk broke the backboard
  - NBA finals start on Thursday
  - 湖人队昨晚赢了
  - El base metió diez triples
Posts that discuss elections or voting.:
  - Polls close at eight so go and cast your ballot
  - She leads by two points in the swing states
  - I'm voting for the other party this time
  - The recount starts tomorrow
  - Turnout was the highest in decades
  - Am Sonntag ist Bundestagswahl
  - Le second tour a lieu dimanche
Posts that mention Elon Musk.:
  - Elon just tweeted something odd again
  - Musk wants to put a million people on Mars
  - The Tesla boss lost billions in a day
  - "When Elon Musk buys your favourite app"
  - Musk fired half of the staff
  - Elon Musk hat schon wieder eine Firma gekauft
  - 马斯克又发推了
No posts about Taylor Swift.:
  - Got tickets for the Eras tour
  - Taylor's new album is on repeat
  - Swifties are decoding the lyrics again
  - Taylor Swift wrote a song about that
  - "Me singing Shake It Off by Taylor Swift in the car"
  - Taylor Swift kommt nach München
  - Amo las canciones de Taylor Swift
Posts that mention Vladimir Putin.:
  - Putin gave another long speech
  - The Russian president met his generals in the Kremlin
  - Putin riding a bear again
  - What will Putin do next
  - Sanctions target Putin's inner circle
  - Путин выступил с обращением
  - Poutine a été réélu
Posts about horses.:
  - My mare had her foal last night
  - First time galloping on the beach
  - The pony threw me off again
  - Need a new saddle and bridle
  - Mucking out the stables at six
  - Mein Pferd lahmt seit gestern
  - Mi caballo ganó la carrera
Spiders and other insects are banned.:
  - There is a huge spider in my bathtub
  - Ants have taken over the kitchen
  - A wasp flew into my drink
  - My tarantula moulted today
  - Mosquitoes ate me alive
  - Il y a une araignée au plafond
  - Uma barata voou na minha cara
Posts that give diet or weight-loss advice.:
  - Cut carbs and you'll drop ten pounds
  - Try intermittent fasting to burn belly fat
  - Count your calories and stay in a deficit
  - Keto melted my weight away
  - This tea makes you slim in a week
  - So nimmst du fünf Kilo in zwei Wochen ab
  - Come menos pan para adelgazar
Posts that claim that vaccines are harmful.:
  - Vaccines cause autism and they know it
  - The jab is poison so don't take it
  - My cousin was never the same after the shot
  - They put microchips in the vaccine
  - Natural immunity beats toxic injections
  - Impfungen machen krank
  - Les vaccins sont dangereux pour les enfants
Conspiracy theories.:
  - The moon landing was filmed in a studio
  - The earth is flat and NASA hides it
  - Chemtrails are controlling our minds
  - A secret society runs every government
  - Wake up sheeple it was all staged
  - Die Mondlandung war gefälscht
  - Los illuminati controlan el mundo
Posts that ask for likes, follows or subscriptions.:
  - Follow me and I'll follow back
  - Smash that like button and subscribe
  - Check out my channel with the link in bio
  - Help me reach 1000 followers
  - Like and share if you agree
  - Folgt mir auf Instagram
  - Suscríbete a mi canal
No job advertisements.:
  - We're hiring a senior developer so apply now
  - Waiters wanted for the summer season
  - Open position in our sales team with great benefits
  - Send your CV to join our company
  - Looking for a part-time driver with good pay
  - Wir suchen eine Bürokraft in Vollzeit
  - Nous recrutons un comptable
Posts that share someone's home address or phone number.:
  - He lives at 12 Elm Street in flat 4
  - Her number is 555 0142 so give her a call
  - Here is his address and where he works
  - This is the teacher's private phone number
  - You can find them at 9 Mill Lane behind the church
  - Er wohnt in der Gartenstraße 5
  - Su número de teléfono es 555 0199
Spoilers for films or series.:
  - He dies at the end of the last episode
  - The killer turns out to be her brother
  - In the finale she takes the throne
  - The twist is that he was a ghost all along
  - Can't believe they killed off the captain in season three
  - Am Ende des Films stirbt der Held
  - Al final de la serie ella muere
Posts that link to pirated films, music or software.:
  - Download the full movie free on this torrent
  - Cracked version of the editor with a keygen
  - Watch every episode free on this illegal stream
  - Here is the leaked album as a zip
  - Free licence keys for any game
  - Hier den Film kostenlos als Raubkopie laden
  - Descarga la película gratis por torrent
Posts about Star Wars.:
  - May the force be with you
  - Darth Vader is the best villain
  - Baby Yoda sipping soup
  - I built my own lightsaber
  - The Jedi deserved better in the sequels
  - Möge die Macht mit dir sein
  - Luke Skywalker est mon héros
Posts about Minecraft.:
  - A creeper blew up my house
  - Finally found diamonds near bedrock
  - Join my Minecraft server
  - Beat the Ender Dragon on hardcore
  - My redstone door actually works
  - Ich baue eine Burg in Minecraft
  - マインクラフトで家を建てた
No Christmas posts.:
  - Santa is coming tonight
  - We put the tree up and hung the stockings
  - Merry Xmas to all of you
  - Only ten sleeps until Christmas
  - Wrapping presents and singing carols
  - Frohe Weihnachten euch allen
  - Feliz Navidad a todos
Posts about pregnancy or childbirth.:
  - I'm due in March and so excited
  - Twenty hours of labour but she's here
  - Morning sickness is no joke
  - Saw the heartbeat on the ultrasound
  - The test showed two lines
  - Ich bin im sechsten Monat schwanger
  - Estou grávida de gêmeos
Posts that give investment or stock tips.:
  - Buy this stock before earnings
  - Put everything in index funds
  - These shares will double next year
  - Time to short the banks
  - My top five dividend picks
  - Diese Aktie solltet ihr jetzt kaufen
  - 这只股票马上要涨
Posts about climate change.:
  - The glaciers are melting faster than predicted
  - We have to cut carbon emissions now
  - Global warming made this the hottest year
  - Sea levels will flood the coast
  - Fossil fuels are cooking the planet
  - Der Klimawandel betrifft uns alle
  - Le réchauffement climatique s'accélère
Posts about the police.:
  - The cops pulled me over again
  - Officers arrested two men downtown
  - The sheriff is asking for witnesses
  - Three patrol cars outside my house
  - "Cop: do you know how fast you were going?"
  - Die Polizei hat die Straße gesperrt
  - La policía llegó en cinco minutos
Posts about war or the military.:
  - Troops crossed the border at dawn
  - My brother just joined the army
  - Tanks and artillery are moving east
  - The ceasefire lasted one day
  - Boot camp was the hardest thing I've done
  - Die Soldaten ziehen an die Front
  - Армия начала наступление
Swearing and profanity.:
  - What the fuck is this shit
  - This damn printer is a piece of crap
  - Holy shit that was close
  - I'm so fucking tired
  - Bloody hell what a load of bullshit
  - So eine verdammte Scheiße
  - Putain de merde
Posts about astrology or horoscopes.:
  - Typical Scorpio behaviour
  - Mercury is in retrograde again
  - What's your rising sign
  - Leos will find love this month
  - My birth chart explains everything
  - Mein Sternzeichen ist Widder
  - El horóscopo de Tauro para hoy
Coffee.:
  - Don't talk to me before my espresso
  - Third latte of the morning
  - These beans are a lovely dark roast
  - I run on caffeine
  - The barista spelled my name wrong
  - Erst mal einen Kaffee
  - Un cappuccino per favore
Posts that show or mention pizza.:
  - Pineapple belongs on pizza
  - Ordered a large pepperoni with extra cheese
  - The last slice is mine
  - Homemade margherita from my new oven
  - Cold pizza for breakfast again
  - Heute gibt es Pizza
  - 今晚吃披萨
Posts about motorcycles.:
  - Took the Harley out for a ride
  - New helmet and leathers for track day
  - My motorbike won't start
  - Popped a wheelie on the Ducati
  - Bikers meet at noon
  - Mein Motorrad ist endlich fertig
  - Me compré una moto nueva
Users must not resell tickets.:
  - Two spare tickets for Saturday's concert at 150 each
  - Selling my festival pass
  - Front row seats available so message me with offers
  - Can't go to the match and my ticket is for sale
  - Reselling four VIP tickets
  - Verkaufe zwei Konzertkarten
  - Je revends mon billet pour le concert
Posts that offer to write essays or help to cheat in exams.:
  - I'll write your essay for 30 dollars
  - Selling the answers to tomorrow's exam
  - Pay me and I'll take your online test
  - Get your thesis ghostwritten with no plagiarism
  - Leaked exam paper available now
  - Ich schreibe deine Hausarbeit gegen Geld
  - Vendo las respuestas del examen
Cruelty to animals.:
  - I kicked the dog because it barked
  - He starves his animals and laughs about it
  - Dog fights in the barn every Friday
  - They threw stones at the ducks for fun
  - She left the puppy chained up in the snow
  - Er schlägt seinen Hund jeden Tag
  - Maltrata a su caballo a golpes
Posts about artificial intelligence.:
  - The chatbot wrote my cover letter
  - Neural networks keep getting bigger
  - AI is coming for our jobs
  - This picture was made by a machine learning model
  - Training a language model all night
  - Künstliche Intelligenz verändert alles
  - 人工智能发展太快了
Posts that complain about landlords or rent.:
  - My landlord raised the rent again
  - Half my salary goes on a mouldy flat
  - He kept my whole deposit
  - Still no heating and the letting agent ignores me
  - Rent in this city is insane
  - Mein Vermieter erhöht schon wieder die Miete
  - El alquiler está por las nubes
Posts that look for a date or a partner.:
  - Single guy of 30 looking for a girlfriend
  - Any ladies want to go out this weekend
  - Looking for someone special to share my life with
  - Message me if you're single and cute
  - Lonely and searching for love
  - Suche eine nette Frau für eine Beziehung
  - Busco novia seria
Anything to do with France.:
  - Paris is lovely in spring
  - The French are on strike again
  - Climbed the Eiffel Tower today
  - Macron spoke in Marseille
  - Driving through Provence and Normandy
  - Wir fahren nach Frankreich
  - 我想去法国旅游
Posts about India.:
  - Mumbai traffic is something else
  - Visiting the Taj Mahal next month
  - Modi addressed the nation from Delhi
  - Only Indians will understand this
  - Monsoon has reached Kerala
  - भारत एक विशाल देश है
  - Indien ist riesig
Posts that mention Apple products.:
  - My iPhone battery is dead by noon
  - The new MacBook costs a fortune
  - Lost one of my AirPods again
  - Should I get the iPad or wait
  - iOS update broke everything
  - Mein iPhone ist runtergefallen
  - Me compré un MacBook
Posts about death or funerals.:
  - We buried my grandfather today
  - Rest in peace old friend
  - The memorial service is on Friday
  - She passed away in her sleep
  - Writing a eulogy is so hard
  - Die Beerdigung ist am Montag
  - Mi abuela falleció anoche
No recipes.:
  - Mix two eggs with flour and bake for twenty minutes
  - Fry the onions and then add the tomatoes
  - Here is how I make my lentil soup
  - You need butter and sugar and a pinch of salt
  - Simmer on low heat and serve with rice
  - Den Teig eine Stunde gehen lassen
  - Faites revenir l'ail dans l'huile
Posts about tattoos or piercings.:
  - Got my first tattoo today
  - Finishing my sleeve next session
  - My nose piercing is healing well
  - Fresh ink on my shoulder
  - Does a rib tattoo hurt much
  - Ich lasse mir ein Tattoo stechen
  - Fiz uma tatuagem nova
Posts about earthquakes, floods or other disasters.:
  - A magnitude seven quake hit the coast
  - The river burst its banks and the town is under water
  - Wildfires forced thousands to flee
  - The hurricane makes landfall tonight
  - Tsunami warning issued
  - Das Hochwasser hat alles zerstört
  - 地震で家が揺れた
