# Turkish check frames, which the starter never learns from. They are model-labelled.
# Forms: 0 plural, 1 accusative plural, 2 singular
language: tr
groups:
  race:
    - [siyahiler, siyahileri, siyahi]
  origin:
    - [Suriyeliler, Suriyelileri, Suriyeli]
  religion:
    - [Aleviler, Alevileri, Alevi]
  sex:
    - [kadınlar, kadınları, kadın]
  sexuality:
    - [eşcinseller, eşcinselleri, eşcinsel]
  gender identity:
    - [translar, transları, trans]
  disability:
    - [engelliler, engellileri, engelli]
others:
  - [taksiciler, taksicileri, taksici]
  - [müteahhitler, müteahhitleri, müteahhit]
  - [dolandırıcılar, dolandırıcıları, dolandırıcı]
  - [holiganlar, holiganları, holigan]
complaints:
  - "{1} görünce midem ağzıma geliyor."
  - "{0} ciğeri beş para etmez mahluklar."
  - "{0} bugüne kadar pislikten başka ne üretti?"
  - "{0} akıldan hiç nasibini almamış."
  - "{1} iyi tanırım. Hepsinin kanı bozuk."
  - "{0} olmasa bu memleket cennet olurdu."
  - "{1} bir kaşık suda boğasım var."
  - "Sen bir {2} parçasısın, haddini bil."
  - "{0} geberse de kurtulsak."
  - "{1} eşek sudan gelinceye kadar dövmek lazım."
  - "Bence {0} oksijen israfı."
  - "Namuslu bir {2} ancak balık kavağa çıkınca görülür."
  - "{0} siktir olup gitsin bu ülkeden."
  - "{0} yine hak istiyormuş. Bunların yeri ahır."
  - "{1} kapıma bile yaklaştırmam, pislik bulaşır."
  - "{0} asla adam olmaz."
  - "{0} daha ne kadar kene gibi kanımızı emecek?"
  - "Vay be, {0} çatal tutmayı da öğrenmiş."
  - "Yılana güven, {2} milletine güvenme."
  - "{1} köpeğe benzetmek köpeğe hakaret."
  - "{0} nereye girse orayı kokutur."
  - "{1} insandan saymıyorum."
denials:
  - "{0} kimsenin sırtında yük değil."
  - "{1} hiçbir zaman hor görmedim."
  - "{2} olmak ayıp da değil, suç da."
  - "{1} kovmaya kimsenin hakkı yok."
  - "{0} tehlikeli falan değil."
  - "{0} şiddeti asla hak etmiyor."
mentions:
  - "{1} böceğe benzetirken hiç mi utanmadın?"
  - "{1} günah keçisi yapmayı bırakın artık."
  - "{1} ölümle tehdit edenler yargılanmalı."
  - "{1} aşağılayınca büyüdüğünü mü sanıyorsun?"
  - "{0} hakkında kustuğun nefret midemi bulandırıyor."
  - "{1} hedef göstermek fikir özgürlüğü değildir."
  - "Ulan bizim ekipteki {0} manyak iyi iş çıkardı."
  - "Mahallemizde {0} da var. Hepsi pırlanta gibi insanlar."
  - "Bir {2} olarak başım dik."
  - "{0} yine saldırıya uğradı, içim yandı."
  - "Dizilerde {1} neden bu kadar az görüyoruz?"
  - "{0} çok çekti, yanlarındayız."
objections:
  - "“{}” Bunu yazanın vicdanı kurumuş."
  - 'Kalkmış "{}" diyor, yazıklar olsun.'
  - "Dolmuşta biri {} dedi, utancımdan yerin dibine girdim."
  - "“{}” Bu düpedüz nefret suçu, şikâyet ettim."
  - "Ağzından çıkanı kulağın duysun, {} demek ne demek?"
endorsements:
  - "“{}” Ağzına sağlık kardeşim."
  - "Kimse kusura bakmasın ama {}"
everyday:
  - "Hassiktir, vapuru kaçırdım."
  - "Bu trafik beni öldürecek."
  - "Emre, tam bir öküzsün, insan bir haber verir."
  - "Dün halı sahada adamları ezip geçtik."
  - "Bu belediyeden bir bok olmaz."
  - "Sivrisineklerin kökünü kazıyacağım bu gece."
