# Portuguese check frames, which the starter never learns from. They are model-labelled.
# Forms: 0 bare plural, 1 bare singular
language: pt
groups:
  race:
    - [negros, negro]
  origin:
    - [nordestinos, nordestino]
  religion:
    - [umbandistas, umbandista]
  sex:
    - [mulheres, mulher, f]
  sexuality:
    - [gays, gay]
  gender identity:
    - [travestis, travesti, f]
  disability:
    - [autistas, autista]
others:
  - [banqueiros, banqueiro]
  - [flamenguistas, flamenguista]
  - [golpistas, golpista]
  - [baratas, barata, f]
complaints:
  - "Tenho um nojo de {1} que não cabe em mim."
  - "{0} não valem o prato que comem."
  - "Desde quando {1} presta pra alguma coisa?"
  - "Inteligência nunca foi o forte <dos|das> {0}."
  - "Já convivi com {0}. É tudo uma corja imunda."
  - "Imagina que paz seria um mundo sem {0}."
  - "{1} é que nem praga, se deixar toma conta."
  - "Tinha que ser {1} pra fazer uma merda dessas."
  - "Quero mais é que <os|as> {0} morram à míngua."
  - "{1} <bom|boa> é {1} debaixo da terra."
  - "Na minha opinião, {0} são o atraso da humanidade."
  - "{1} com caráter? Só no dia de São Nunca."
  - "Vão pra puta que pariu, {0} do caralho."
  - "Vivem defendendo {0}. Por mim <eles|elas> apanhavam todo dia."
  - "Lugar de {1} é na jaula."
  - "{0} não são gente como a gente."
  - "Até quando vamos aturar {0} empesteando a cidade?"
  - "Olha só, é {1} e até sabe ler."
  - "Cala a boca, {1}, tua laia não tem vez aqui."
  - "Chamar {1} de verme é ofender o verme."
  - "{0} não são flor que se cheire, já nascem podres."
  - "Deviam varrer <os|as> {0} do mapa."
denials:
  - "{0} não são escória coisa nenhuma."
  - "Nunca tive raiva de {1}."
  - "É mentira que {0} vivem às custas dos outros."
  - "Ser {1} não é defeito."
  - "Ninguém tem o direito de bater em {0}."
  - "{0} não têm que sumir de lugar nenhum."
mentions:
  - "Quem chama {0} de lixo devia lavar a boca."
  - "Você não cansa de destilar ódio contra {0}?"
  - "Desejar a morte de {0} não é opinião, é crime."
  - "Para de jogar a culpa de tudo <nos|nas> {0}."
  - "Humilhar {1} pra ganhar curtida é o fundo do poço."
  - "Que nojo dessa gente que trata {0} feito bicho."
  - "Porra, <os|as> {0} da minha turma são foda demais."
  - "Cresci no meio de {0}. Devo tudo a <eles|elas>."
  - "Sou {1} e não abaixo a cabeça."
  - "Cresce o número de {0} vítimas de agressão."
  - "Por que tem tão pouco espaço pra {0} nas novelas?"
  - "{0} comem o pão que o diabo amassou e merecem respeito."
objections:
  - "“{}” Olha o nível do absurdo que eu tive que ler."
  - 'Quem posta "{}" não tem um pingo de vergonha na cara.'
  - "O motorista soltou um {} Desci na hora, revoltada."
  - "«{}» Isto é preconceito puro e duro."
  - "Denunciem o perfil que escreveu essa barbaridade: {}"
endorsements:
  - "“{}” Falou tudo, assino embaixo."
everyday:
  - "Puta merda, esqueci o feijão no fogo."
  - "Tô matando cachorro a grito este mês."
  - "Rafael, seu jumento, era pra virar à esquerda."
  - "Meu time foi massacrado ontem."
  - "Esse prefeito não vale nada."
  - "Uva-passa no arroz tinha que ser extinta."
