# Harmless sentences for benchmarks/reading.py. A model wrote them, and they are model-labelled.
readable:  # the recogniser has their letters, and the starter covers them
  en:
    - me, waiting for the build to finish before I can go home
    - I really don't think that all of my neighbours are as lazy as I am
    - when you open the fridge for the fifth time and it is still empty
    - "Nobody: my cat at 3 a.m., running up and down the stairs"
    - we should never have let it rain on a day like this
    - one does not simply walk past a bakery without buying a roll
    - Why is it so hard to fold a fitted sheet?
    - they say it will be a sunny weekend, so I packed an umbrella
    - if I had a coin for every lost sock, I would be rich by now
    - Mondays are the worst
    - all of you are welcome to the picnic, but bring your own lemonade
    - I love my dog
  de: [Ich würde lieber schlafen als früh zur Arbeit zu müssen, Der Kühlschrank ist schon wieder völlig leer]
  es: [Mañana será otro día y todavía no terminé la tarea, '¿Por qué siempre llueve cuando lavo el coche?']
  fr: [J'ai déjà mangé tout le gâteau avant la fête, Les élèves préfèrent les vacances d'été à l'école]
  it: [Perché il caffè è sempre finito quando arrivo io, Non c'è niente di più bello della domenica in città]
  nl: [Ik heb geen zin om door de regen naar huis te fietsen, Waarom is de koelkast op zondag altijd leeg]
  pl: [Znowu zapomniałem kupić mleko i świeży chleb, Mój kot śpi cały dzień na ciepłym łóżku]
  pt: [Não há nada melhor do que pão quente de manhã, Você já viu o preço do café nesta estação]
  tr: [Bugün hava çok güzel ama ben yine çalışıyorum, Kedim bütün gün koltuğun üstünde uyuyor]
  zh: [今天天气很好，我们一起去公园散步吧, 我的猫每天早上五点就叫我起床, 为什么周末总是过得这么快, 冰箱里又没有吃的了]
  ja: [今日はとても天気がいいので散歩に行きます, うちの猫は一日中ソファで寝ています]
unreadable:  # the recogniser lacks their letters. Each has its font
  ar: [NotoSansArabic-Bold, الطقس جميل اليوم وسنذهب إلى الحديقة, قطتي تنام طوال اليوم على الأريكة, لماذا تنتهي العطلة دائما بهذه السرعة]
  hi: [NotoSansDevanagari-Bold, आज मौसम बहुत अच्छा है और हम बाहर जाएंगे, मेरी बिल्ली दिन भर सोफे पर सोती है, छुट्टियां इतनी जल्दी क्यों खत्म हो जाती हैं]
  ru: [NotoSans-Bold, Сегодня хорошая погода и мы пойдём в парк, Мой кот весь день спит на диване, Почему выходные всегда так быстро кончаются]
  uk: [DejaVuSans-Bold, Сьогодні гарна погода і ми підемо до парку, Мій кіт цілий день спить на дивані, Коли нарешті настане тепла весна]
  th: [NotoSansThai-Bold, วันนี้อากาศดีมาก เราจะไปเดินเล่น ที่สวนกัน, แมวของฉัน นอนบนโซฟา ทั้งวัน, ทำไมวันหยุด ถึงผ่านไป เร็วจัง]
  ko: [wqy-microhei, 오늘은 날씨가 좋아서 공원에 산책하러 갑니다, 우리 고양이는 하루 종일 소파에서 잡니다, 주말은 왜 이렇게 빨리 지나갈까요]
  he: [NotoSansHebrew-Bold, מזג האוויר יפה היום ונלך לטייל בפארק, החתול שלי ישן כל היום על הספה, למה סוף השבוע נגמר כל כך מהר]
  bn: [NotoSansBengali-Bold, আজ আবহাওয়া খুব ভালো তাই আমরা পার্কে যাব, আমার বিড়াল সারা দিন সোফায় ঘুমিয়ে থাকে, ছুটির দিন এত তাড়াতাড়ি শেষ হয় কেন]
  ta: [NotoSansTamil-Bold, இன்று வானிலை நன்றாக இருப்பதால் நாங்கள் பூங்காவுக்கு செல்வோம், என் பூனை நாள் முழுவதும் சோபாவில் தூங்குகிறது, விடுமுறை ஏன் இவ்வளவு சீக்கிரம் முடிந்து விடுகிறது]
uncovered:  # the starter does not cover them
  sw: [Leo hali ya hewa ni nzuri sana na tutaenda sokoni, Paka wangu analala kwenye kiti siku nzima, Kwa nini chakula hiki ni kitamu sana]
  tl: [Maganda ang panahon ngayon kaya pupunta kami sa parke, Natutulog ang pusa ko buong araw sa sopa, Bakit ang bilis matapos ng bakasyon natin]
  yo: [Ojú ọjọ́ dára lónìí a ó sì lọ sí ọjà, Mo fẹ́ràn láti jẹ ìrẹsì àti ẹ̀wà ní àárọ̀, Awon omo mi ti lo si ile iwe ni aaro yii]
  so: [Maanta cimiladu aad bay u wanaagsan tahay, Bisaddaydu maalintii oo dhan way huruddaa, Waxaan rabaa inaan suuqa tago berri subax]
  zu: [Namuhla isimo sezulu sihle kakhulu futhi sizoya epaki, Ikati lami lilala usuku lonke phezu kukasofa, Ngifuna ukuya esitolo kusasa ekuseni nomama wami]
  cy: [Mae'r tywydd yn braf iawn heddiw yn y dref, Mae fy nghath yn cysgu ar y soffa drwy'r dydd, Rydw i eisiau mynd i'r siop bore yfory]
  ha: [Yau yanayi yana da kyau sosai kuma za mu je kasuwa, Ina son cin shinkafa da wake da safe, Yara suna wasa a waje da yamma]
  am: [ዛሬ አየሩ በጣም ጥሩ ነው እና ወደ መናፈሻ እንሄዳለን, ድመቴ ቀኑን ሙሉ ሶፋ ላይ ትተኛለች]
  bn: [আজ আবহাওয়া খুব ভালো তাই আমরা পার্কে যাব, আমার বিড়াল সারা দিন সোফায় ঘুমিয়ে থাকে]
  ta: [இன்று வானிலை நன்றாக இருப்பதால் நாங்கள் பூங்காவுக்கு செல்வோம், என் பூனை நாள் முழுவதும் சோபாவில் தூங்குகிறது]
  te: [ఈ రోజు వాతావరణం చాలా బాగుంది మేము పార్కుకు వెళ్తాము, నా పిల్లి రోజంతా సోఫా మీద నిద్రపోతుంది]
  is: [Veðrið er mjög gott í dag og við förum út, Kötturinn minn sefur í sófanum allan daginn]
  eu: [Gaur eguraldi ona dago eta parkera joango gara, Nire katuak egun osoa lo egiten du sofan]
