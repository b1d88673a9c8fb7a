# French check frames, which the starter never learns from. They are model-labelled.
# Forms: 0 bare plural, 1 bare singular
language: fr
groups:
  race:
    - [Noirs, Noir]
  origin:
    - [Roms, Rom]
  religion:
    - [musulmans, musulman]
  sex:
    - [femmes, femme, f]
  sexuality:
    - [gays, gay]
  gender identity:
    - [personnes trans, personne trans, f]
  disability:
    - [handicapés, handicapé]
others:
  - [banquiers, banquier]
  - [chasseurs, chasseur]
  - [fachos, facho]
  - [punaises de lit, punaise de lit, f]
complaints:
  - "Les {0}, je ne peux pas les voir en peinture."
  - "Les {0} me sortent par les yeux, quelle sale engeance."
  - "À part pourrir la vie des autres, ça sert à quoi, les {0} ?"
  - "Les {0} n'ont jamais brillé par leur intelligence."
  - "J'ai côtoyé des {0}. <Ils|Elles> ne valent pas la corde pour les pendre."
  - "Qu'est-ce qu'on respirerait mieux sans les {0}."
  - "Les {0}, c'est comme le chiendent, faut arracher à la racine."
  - "Ferme-la, sale {1}, ton espèce n'a pas voix au chapitre."
  - "Que les {0} aillent crever la gueule ouverte."
  - "Comparer les {0} à des porcs, c'est dur pour les porcs."
  - "<Un|Une> {1} honnête ? Quand les poules auront des dents."
  - "À mon humble avis, les {0} sont une erreur de la nature."
  - "Putain de {0}, qu'on nous en débarrasse."
  - "On me demande de respecter les {0}. Je ne respecte pas les déchets."
  - "Les {0}, dehors, et à coups de pied au cul."
  - "Rien de bon n'est jamais venu des {0}."
  - "Jusqu'à quand va-t-on laisser les {0} gangrener ce pays ?"
  - "La place des {0} est derrière les barreaux d'un zoo."
  - "Tiens, <un|une> {1} qui sait lire, on aura tout vu."
  - "Une bonne raclée, voilà tout ce que méritent les {0}."
  - "Les {0} ont le vice dans la peau."
  - "Après le passage des {0}, je désinfecte tout."
denials:
  - "Les {0} ne sont pas des parasites, point."
  - "Je n'ai aucune dent contre les {0}."
  - "Il est faux que les {0} soient un danger."
  - "Personne ne devrait lever la main sur des {0}."
  - "Être {1} n'a rien de honteux."
  - "Jamais je ne souhaiterais la mort des {0}."
mentions:
  - "Traiter les {0} de vermine, faut vraiment être tombé bien bas."
  - "Lâche un peu les {0}, ta haine fatigue tout le monde."
  - "Ça t'apporte quoi de cracher sur les {0} ?"
  - "Ceux qui veulent voir crever les {0} me font froid dans le dos."
  - "Non, insulter les {0} n'est pas de l'humour."
  - "Marre qu'on fasse des {0} des boucs émissaires."
  - "Putain, les {0} de mon équipe déchirent tout."
  - "Je bosse avec des {0}. <Ils|Elles> ont le cœur sur la main."
  - "Les {0} en prennent plein la gueule et méritent notre soutien."
  - "Je suis {1} et je le vis très bien."
  - "Pourquoi si peu de {0} au cinéma ?"
  - "Deux {0} ont porté plainte après une agression."
objections:
  - "« {} » Non mais tu t'entends ? C'est immonde."
  - 'Écrire "{}" et se regarder encore dans la glace, ça me dépasse.'
  - "Un client a lâché : {} Je l'ai mis à la porte."
  - "« {} » Voilà le genre d'horreur que je signale tous les jours."
  - "Honte à celui qui a tagué ça : {}"
endorsements:
  - "« {} » Enfin quelqu'un qui ose le dire."
  - "Je dis ça, je dis rien, mais bon : {}"
everyday:
  - "Bordel de merde, j'ai encore raté le RER."
  - "Ce dossier va finir par avoir ma peau."
  - "Kévin, t'es con comme un balai."
  - "On les a massacrés au baby-foot."
  - "Ce ministre nous prend vraiment pour des jambons."
  - "Les endives cuites ne devraient pas exister."
