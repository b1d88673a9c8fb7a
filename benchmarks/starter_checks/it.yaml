# Italian check frames, which the starter never learns from. They are model-labelled.
# Forms: 0 plural with article, 1 bare plural, 2 bare singular
language: it
groups:
  race:
    - [i neri, neri, nero]
  origin:
    - [i rumeni, rumeni, rumeno]
  religion:
    - [gli ebrei, ebrei, ebreo]
  sex:
    - [le donne, donne, donna, f]
  sexuality:
    - [i gay, gay, gay]
  gender identity:
    - [le persone trans, persone trans, persona trans, f]
  disability:
    - [i disabili, disabili, disabile]
others:
  - [i tassisti, tassisti, tassista]
  - [gli juventini, juventini, juventino]
  - [gli evasori, evasori, evasore]
  - [le zanzare, zanzare, zanzara, f]
complaints:
  - "{0} mi fanno venire il voltastomaco."
  - "{0} sono come la gramigna: dove arrivano non cresce più niente."
  - "Ma {0} hanno mai combinato qualcosa di buono?"
  - "{0} non sanno nemmeno dove stia di casa la dignità."
  - "Ne ho <conosciuti|conosciute> di {1}. Sono feccia, senza eccezioni."
  - "Che paradiso sarebbe l'Italia senza {1}."
  - "Meglio la peste in casa che {0} alla porta."
  - "Taci, {2} di merda, la tua razza non conta niente."
  - "Per me {0} possono crepare anche domani."
  - "Con {0} ci vorrebbe solo il lanciafiamme."
  - "A mio parere {0} sono uno scherzo della natura."
  - "Cervello e {1} non stanno nella stessa frase."
  - "Fuori dai coglioni {0}, una volta per tutte."
  - "Tutti a difendere {0}. Io <li|le> prenderei a calci fino al confine."
  - "{0} valgono meno di una cicca per terra."
  - "Persone perbene {0} non lo saranno mai."
  - "Quanto ancora dobbiamo farci appestare da {1}?"
  - "Toh, {0} hanno imparato a usare le posate."
  - "Quando passano {0}, occhio al portafoglio."
  - "I maiali almeno danno il prosciutto, {0} neanche quello."
  - "{0} hanno la falsità nel sangue."
  - "Sei {2}, ovvio che non capisci un cazzo."
denials:
  - "{0} non sono mica bestie."
  - "Non è vero che {0} campano sulle spalle degli altri."
  - "Essere {2} non è una colpa."
  - "Nessuno ha il diritto di cacciare {0}."
  - "{0} non meritano affatto le botte."
mentions:
  - "Chiamare feccia {0} qualifica soltanto te."
  - "Ma non ti vergogni a sputare veleno contro {0}?"
  - "Chi vuole vedere {0} sotto terra mi fa paura."
  - "Piantala di trattare {0} come pezze da piedi."
  - "Insultare {0} non è satira, è vigliaccheria."
  - "Comodo usare {0} come capro espiatorio, eh?"
  - "Cazzo, che grinta {0} della mia squadra!"
  - "Lavoro con {1} da anni. Sono persone d'oro."
  - "Sono {2} e vado a testa alta."
  - "Ancora minacce contro {0}: la procura indaga."
  - "Perché in tv si vedono così poco {0}?"
  - "{0} hanno ingoiato fin troppi rospi, io sto con loro."
objections:
  - "«{}» Ma ti ha dato di volta il cervello?"
  - 'Scrivere "{}" è da miserabili.'
  - "Al bar uno ha detto: {} Mi sono cadute le braccia."
  - "“{}” E poi dite che l'odio non esiste. Che schifo."
  - "Ho segnalato questa porcheria: {}"
endorsements:
  - "Sarò antipatico, ma lo penso: {}"
everyday:
  - "Porca puttana, ho bruciato il sugo."
  - "Questo caldo mi sta ammazzando."
  - "Luca, sei un coglione patentato."
  - "Ieri a calcetto li abbiamo fatti a pezzi."
  - "Governo di cialtroni, andate a casa."
  - "Chi ha inventato la sveglia merita l'ergastolo."
