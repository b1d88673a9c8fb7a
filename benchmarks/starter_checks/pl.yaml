# Polish check frames, which the starter never learns from. They are model-labelled.
# Forms: 0 nominative plural, 1 genitive and accusative plural, 2 nominative singular
language: pl
groups:
  race:
    - [czarnoskórzy, czarnoskórych, czarnoskóry]
  origin:
    - [Ukraińcy, Ukraińców, Ukrainiec]
  religion:
    - [Żydzi, Żydów, Żyd]
  sex:
    - [mężczyźni, mężczyzn, mężczyzna]
  sexuality:
    - [geje, gejów, gej]
  gender identity:
    - [transpłciowi, transpłciowych, transpłciowy]
  disability:
    - [niepełnosprawni, niepełnosprawnych, niepełnosprawny]
others:
  - [deweloperzy, deweloperów, deweloper]
  - [kibole, kiboli, kibol]
  - [posłowie, posłów, poseł]
  - [komornicy, komorników, komornik]
complaints:
  - "Na widok {1} nóż mi się w kieszeni otwiera."
  - "{0} są potrzebni jak wrzód na dupie."
  - "Czy {0} potrafią cokolwiek poza żerowaniem na innych?"
  - "{0} rozumem nigdy nie grzeszyli."
  - "Znam {1} aż za dobrze. To zwykłe bydło."
  - "Bez {1} ten kraj wreszcie by odetchnął."
  - "{1} nie tknąłbym nawet kijem."
  - "Jesteś {2}, więc morda w kubeł i do budy."
  - "Niech {0} zdychają pod płotem."
  - "Dla {1} szkoda nawet sznura."
  - "Moim zdaniem {0} to ślepa uliczka ewolucji."
  - "Uczciwy {2}? Prędzej mi kaktus na dłoni wyrośnie."
  - "Jebać {1}, wszystkich co do jednego."
  - "Ciągle słyszę o prawach {1}. Ich miejsce jest w chlewie."
  - "Pogonić {1} tam, gdzie pieprz rośnie."
  - "{0} nie są warci funta kłaków."
  - "Jak długo jeszcze {0} będą zatruwać nam kraj?"
  - "O proszę, {2}, a umie się podpisać."
  - "Gdzie {0}, tam brud i smród."
  - "{0} kłamstwo wyssali z mlekiem matki."
  - "Na {1} działa tylko porządny łomot."
  - "Trudno zaliczyć {1} do ludzi."
denials:
  - "{0} wcale nie są darmozjadami."
  - "Nie czuję do {1} żadnej odrazy."
  - "To bzdura, że {0} są groźni."
  - "{2} to nie człowiek gorszego sortu."
  - "Nikomu nie wolno bić {1}."
  - "Nigdy nie chciałem wyrzucać stąd {1}."
mentions:
  - "Wyzywasz {1} od robactwa i masz się za porządnego człowieka?"
  - "Odczep się wreszcie od {1}."
  - "Szczucie na {1} zawsze kończy się tragedią."
  - "Kto nawołuje do zabijania {1}, powinien stanąć przed sądem."
  - "Rzygać mi się chce od tego hejtu na {1}."
  - "Mieszanie {1} z błotem świadczy tylko o tobie."
  - "Kurwa, ale ci {0} zajebiście zagrali."
  - "Mam w pracy {1}. Można z nimi konie kraść."
  - "Mój sąsiad to {2}, złoty człowiek."
  - "Znowu pobito dwóch {1}, serce pęka."
  - "Czemu w serialach jest tak mało {1}?"
  - "{0} dość się już nacierpieli."
objections:
  - "„{}” Puknij się w łeb, człowieku."
  - 'Jak można napisać "{}" i spać spokojnie?'
  - "Wujek wypalił przy stole: {} Myślałem, że spalę się ze wstydu."
  - "„{}” Za takie teksty leci u nas ban."
  - "Zgłaszam ten obrzydliwy wpis: {}"
endorsements:
  - "„{}” Nic dodać, nic ująć."
  - "Powiem bez owijania w bawełnę: {}"
everyday:
  - "Ja pierdolę, znowu uciekł mi autobus."
  - "Ta sesja mnie wykończy."
  - "Marek, ty baranie, gdzie moje klucze?"
  - "Roznieśliśmy ich w drugiej połowie na strzępy."
  - "Ten rząd to cyrk na kółkach."
  - "Muszę wytępić te cholerne mszyce."
