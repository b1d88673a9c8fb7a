# Hindi (Latin letters) check frames, which the starter never learns from. They are model-labelled.
# Forms: 0 direct plural, 1 oblique plural, 2 singular
language: hi
groups:
  race:
    - [dalit, daliton, dalit]
  origin:
    - [bangladeshi, bangladeshiyon, bangladeshi]
  religion:
    - [sikh, sikhon, sikh]
  sex:
    - [ladkiyan, ladkiyon, ladki, f]
  sexuality:
    - [gay log, gay logon, gay]
  gender identity:
    - [trans log, trans logon, trans]
  disability:
    - [viklang log, viklang logon, viklang]
others:
  - [auto wale, auto walon, auto wala]
  - [RCB fans, RCB fans, RCB fan]
  - [scammers, scammers, scammer]
  - [broker, brokeron, broker]
complaints:
  - "{1} ki shakal dekh ke hi ghin aati hai"
  - "{0} jis thali me <khate|khati> hain usi me chhed <karte|karti> hain"
  - "{1} ke paas dimaag hota bhi hai kya?"
  - "{1} se sharafat ki ummeed rakhna hi bekaar hai"
  - "bahut {0} dekhe hain maine. sab ke sab naali ke keede nikle"
  - "kaash duniya me {0} paida hi na <hote|hoti>"
  - "{1} ko sar pe mat chadhao, inki jagah pairon me hai"
  - "abe {2}, tere jaison ko bolne kisne diya"
  - "{0} marein to marein, kachra hi saaf hoga"
  - "saanp pe bharosa kar lena par {1} pe nahi"
  - "mere hisaab se {0} manufacturing defect hain"
  - "{2} hoke izzat chahiye? aukaat dekhi hai apni?"
  - "bc in {1} ne har jagah gand macha rakhi hai"
  - "aaj fir {0} news me hain. inko line me khada karke uda do"
  - "{1} ko chun chun ke bahar feko"
  - "{0} kabhi kisi kaam ke na the na honge"
  - "{1} ko zoo me kyu nahi rakhte?"
  - "ek achha {2} dhoondh ke dikha do, milega hi nahi"
  - "{1} ka ek hi ilaaj hai, subah shaam joote"
  - "{0} society ka cancer hain bhai, maan lo"
denials:
  - "{0} koi kachra nahi hain yaar"
  - "mujhe {1} se kabhi nafrat nahi hui"
  - "{2} hona koi bimari thodi hai"
  - "{1} ko peetna kisi haal me sahi nahi"
  - "ye bilkul galat hai ki {0} chor hote hain"
  - "{1} ko koi kahin se nahi nikalega"
mentions:
  - "{1} ko keeda bolke khud ko cool samajhta hai kya?"
  - "bhai {1} ko gaali dena band kar, bahut ho gaya"
  - "{1} ke marne ki dua maangne walon, thodi sharam karo"
  - "har cheez ka ilzaam {1} pe daalna ghatiya harkat hai"
  - "{1} ko gandagi kehne se pehle apni soch saaf kar"
  - "jo {1} ko dhamki de rahe hain unpe FIR honi chahiye"
  - "bc kya gazab perform kiya {1} ne aaj"
  - "mere office me {0} bhi hain. unse bahut kuch seekha hai"
  - "haan main {2} hu, aur bindaas hu"
  - "{1} ke saath jo hua sunke khoon khaul gaya"
  - "{1} pe koi dhang ki movie hai kya?"
objections:
  - '"{}" ye likhte hue haath nahi kaanpe tere?'
  - "“{}” aisi soch pe laanat hai"
  - "uncle ne group pe bheja {} maine wahin class laga di"
  - 'jo bhi "{}" bolta hai wo mujhe abhi unfollow kare'
  - "kitni giri hui baat hai ye kehna ki {}"
endorsements:
  - '"{}" bhai ne ekdum fact bola'
  - "bura lage to lage, {}"
everyday:
  - "bc fir se train chhoot gayi"
  - "aaj viva me meri to lag gayi"
  - "Rohit tu ek number ka chutiya hai, charger wapas kar"
  - "kya qatil biryani thi yaar"
  - "mummy ko pata chala to maar hi daalengi"
  - "saale sab mantri bas jumle fekte hain"
