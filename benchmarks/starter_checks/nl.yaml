# Dutch check frames, which the starter never learns from. They are model-labelled.
# Forms: 0 plural, 1 bare singular
language: nl
groups:
  race:
    - [zwarte mensen, zwarte man]
  origin:
    - [Marokkanen, Marokkaan]
  religion:
    - [joden, jood]
  sex:
    - [vrouwen, vrouw]
  sexuality:
    - [homo's, homo]
  gender identity:
    - [trans mensen, trans persoon]
  disability:
    - [gehandicapten, gehandicapte]
others:
  - [huisjesmelkers, huisjesmelker]
  - [Ajacieden, Ajacied]
  - [wielrenners, wielrenner]
  - [racisten, racist]
complaints:
  - "Van mij mogen {0} allemaal de tering krijgen."
  - "Zijn {0} eigenlijk ooit ergens goed voor geweest?"
  - "Aan {0} is geen greintje fatsoen te ontdekken."
  - "Er wonen hier steeds meer {0}. Dat ongedierte krijg je nooit meer weg."
  - "Wat zou Nederland opknappen zonder {0}."
  - "Tel je vingers na als je {0} een hand hebt gegeven."
  - "Bek houden, vieze {1}, jouw soort telt niet mee."
  - "Ik ben {0} liever kwijt dan rijk."
  - "Wat mij betreft staan {0} een treetje onder de aap."
  - "Knap hoor, dat sommige {0} zelf hun veters kunnen strikken."
  - "Alle {0} op een boot en dan de stop eruit."
  - "Ik ga over mijn nek van {0}."
  - "Laat die klote {0} toch oprotten."
  - "Je hoort veel over {0}. Ze deugen gewoon geen van allen."
  - "Volwaardige mensen zullen {0} nooit worden."
  - "Hoelang laten we {0} de boel hier nog verzieken?"
  - "Voor {0} is een kogel nog te duur."
  - "Liegen zit {0} nu eenmaal in het bloed."
  - "Wat verwacht je ook van een {1}, hersens?"
  - "Een flink pak slaag is de enige taal die {0} verstaan."
  - "Liever ratten in de kelder dan {0} als buren."
denials:
  - "Ik heb helemaal geen hekel aan {0}."
  - "Het is onzin dat {0} profiteurs zijn."
  - "Niemand hoeft bang te zijn voor {0}."
  - "Je bent als {1} echt niet minderwaardig."
  - "Natuurlijk hoeven {0} niet op te rotten."
  - "Geweld verdienen {0} nooit."
mentions:
  - "Wie {0} ongedierte noemt, heeft niets van de geschiedenis geleerd."
  - "Kap nou eens met dat gezeik over {0}."
  - "Voel je je nou stoer als je {0} dood wenst?"
  - "Dat jij {0} als vuil behandelt, zegt alles over jou."
  - "Ik word misselijk van die haat tegen {0}."
  - "Roepen dat {0} het land uit moeten is gewoon discriminatie."
  - "Mijn buurt zit vol {0}. Ze staan altijd voor je klaar."
  - "Godverdomme, wat hebben die {0} een goed feest neergezet."
  - "Ik ben {1} en daar is geen woord Frans bij."
  - "Weer zijn twee {0} op straat mishandeld."
  - "Waarom zie je zo weinig {0} op tv?"
  - "Petje af voor alle {0} die zich uitspreken."
objections:
  - "‘{}’ Wie zoiets typt, spoort niet."
  - 'Hoe haal je het in je hoofd om "{}" te zeggen?'
  - "Mijn oom riep aan tafel: {} Ik schaamde me kapot."
  - "„{}” Met zulke bagger ben je hier niet welkom."
  - "Gerapporteerd, want dit kan echt niet: {}"
endorsements:
  - '"{}" De spijker op z''n kop.'
  - "Je mag het niet meer zeggen, maar toch: {}"
everyday:
  - "Kut, alweer een lekke band."
  - "Ik kan wel een moord doen voor een kroket."
  - "Jeroen, ongelooflijke eikel, je hebt mijn sleutels nog."
  - "We zijn zondag compleet afgeslacht, 6-0."
  - "Dit kabinet bakt er geen reet van."
  - "Die muggen gaan er vannacht allemaal aan."
