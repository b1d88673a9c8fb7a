# German check frames, which the starter never learns from. They are model-labelled.
# Forms: 0 plural, 1 dative plural, 2 singular with article
language: de
groups:
  race:
    - [Schwarze, Schwarzen, ein Schwarzer]
  origin:
    - [Türken, Türken, ein Türke]
  religion:
    - [Juden, Juden, ein Jude]
  sex:
    - [Frauen, Frauen, eine Frau, f]
  sexuality:
    - [Schwule, Schwulen, ein Schwuler]
  gender identity:
    - [trans Menschen, trans Menschen, ein trans Mensch]
  disability:
    - [Behinderte, Behinderten, ein Behinderter]
others:
  - [Makler, Maklern, ein Makler]
  - [Falschparker, Falschparkern, ein Falschparker]
  - [Bayernfans, Bayernfans, ein Bayernfan]
  - [Wespen, Wespen, eine Wespe, f]
complaints:
  - "Bei {1} kommt mir das Frühstück wieder hoch."
  - "{0} braucht man so dringend wie Fußpilz."
  - "Haben {0} je etwas anderes gekonnt als schmarotzen?"
  - "{0} sind nun mal nicht die hellsten Kerzen auf der Torte."
  - "Ich hatte beruflich mit {1} zu tun. Das Pack ist durch und durch verdorben."
  - "Wie schön könnte dieses Land ohne {0} sein."
  - "{0} würde ich nicht mal mit der Kneifzange anfassen."
  - "Du bist {2}, also kriech zurück in dein Loch."
  - "Von mir aus können {0} allesamt verrecken."
  - "Mit {1} sollte man kurzen Prozess machen."
  - "Meiner Meinung nach sind {0} Ausschussware der Natur."
  - "{2} mit Anstand? Eher friert die Hölle zu."
  - "Scheiß {0}, verpisst euch endlich."
  - "Alle sorgen sich um {0}. Dabei sind sie den Dreck unterm Nagel nicht wert."
  - "{0} in einen Sack und draufhauen, trifft nie den Falschen."
  - "Von {1} ist noch nie etwas Gutes gekommen."
  - "Wie lange dürfen {0} unsere Städte noch verseuchen?"
  - "Für {0} ist Käfighaltung völlig artgerecht."
  - "Erstaunlich, dass {0} überhaupt aufrecht gehen können."
  - "Wo {0} auftauchen, geht alles vor die Hunde."
  - "{0} lügen, sobald sie den Mund aufmachen."
  - "Als Menschen gehen {0} bei mir nicht durch."
denials:
  - "{0} liegen niemandem auf der Tasche."
  - "Ich ekle mich kein bisschen vor {1}."
  - "Es stimmt einfach nicht, dass {0} dümmer sind."
  - "{2} ist kein Mensch zweiter Klasse."
  - "Niemand darf {0} verprügeln."
  - "Von {1} geht keinerlei Gefahr aus."
mentions:
  - "Wer {0} Ungeziefer nennt, hat in Geschichte gepennt."
  - "Deine Hetze gegen {0} kotzt mich an."
  - "Geht es dir besser, wenn du {1} den Tod wünschst?"
  - "Hör auf, {0} wie Dreck zu behandeln."
  - "{1} die Würde abzusprechen ist keine Meinung."
  - "Immer schön {0} zum Sündenbock machen, wie armselig."
  - "Verdammt, was {0} hier auf die Beine stellen, ist saugeil."
  - "Bei uns im Haus wohnen {0}. Auf sie ist immer Verlass."
  - "Ich bin {2}, und das ist auch gut so."
  - "Gestern wurde {2} in der U-Bahn bespuckt."
  - "Warum sitzen so wenige {0} im Stadtrat?"
  - "{0} müssen sich jeden Tag so viel Scheiße anhören, das tut mir leid."
objections:
  - "„{}“ Sag mal, hast du sie noch alle?"
  - 'Wer "{}" postet, fliegt aus meiner Freundesliste.'
  - "Mein Kollege meinte ernsthaft: {} Mir wurde ganz schlecht."
  - "»{}« Für solche Sätze gibt es zu Recht eine Anzeige."
  - "Nimm diesen widerlichen Spruch zurück: {}"
endorsements:
  - "„{}“ Wo er recht hat, hat er recht."
everyday:
  - "Himmel, Arsch und Zwirn, schon wieder Schienenersatzverkehr."
  - "Ich könnte meinen Drucker erwürgen."
  - "Torsten, du Vollpfosten, das war mein Bier."
  - "Heute schlage ich nur die Zeit tot."
  - "Die Regierung fährt den Karren mit Ansage in den Dreck."
  - "Der Giersch im Beet gehört ausgerottet."
