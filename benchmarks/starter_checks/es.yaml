# Spanish check frames, which the starter never learns from. They are model-labelled.
# Forms: 0 plural with article, 1 bare plural, 2 bare singular
language: es
groups:
  race:
    - [los gitanos, gitanos, gitano]
  origin:
    - [los venezolanos, venezolanos, venezolano]
  religion:
    - [los musulmanes, musulmanes, musulmán]
  sex:
    - [las mujeres, mujeres, mujer, f]
  sexuality:
    - [las lesbianas, lesbianas, lesbiana, f]
  gender identity:
    - [las personas trans, personas trans, persona trans, f]
  disability:
    - [los discapacitados, discapacitados, discapacitado]
others:
  - [los caseros, caseros, casero]
  - [los árbitros, árbitros, árbitro]
  - [los corruptos, corruptos, corrupto]
  - [las avispas, avispas, avispa, f]
complaints:
  - "A {0} no <los|las> puedo ver ni en pintura."
  - "{0} son como la mala hierba, hay que arrancar de raíz."
  - "¿Alguien ha visto a {0} aportar algo que no sea mugre?"
  - "{0} no tienen dos dedos de frente."
  - "He tratado con {1}. Son de la peor calaña, sin excepción."
  - "Qué a gusto viviríamos sin {1}."
  - "A {0}, ni agua."
  - "Cállate, {2} de mierda, que lo tuyo no es ni opinar."
  - "Ojalá {0} se pudran bajo tierra."
  - "Con {0} solo funciona el palo."
  - "Para mí que {0} se quedaron a medio evolucionar."
  - "¿{2} y decente? Cuando las ranas críen pelo."
  - "Me cago en {0} y en toda su estirpe."
  - "Ahora {0} piden respeto. Lo que les toca es un bozal."
  - "A {0} habría que <echarlos|echarlas> a patadas del país."
  - "{0} nunca serán personas de bien."
  - "¿Hasta cuándo van a seguir {0} chupándonos la sangre?"
  - "Mira tú, {0} ya aprendieron a comer con cubiertos."
  - "Tenías que ser {2}, no sirves ni para estorbar."
  - "Mi perro vale más que <todos|todas> {0} <juntos|juntas>."
  - "{0} llevan la trampa en los genes."
  - "Donde llegan {0}, todo se va al carajo."
denials:
  - "{0} no son ninguna lacra."
  - "Jamás me han dado asco {0}."
  - "Ser {2} no te hace menos que nadie."
  - "Nadie debería echar a {0} de su barrio."
  - "{0} no merecen ni un solo golpe."
mentions:
  - "Llamar plaga a {0} te retrata."
  - "¿No te da vergüenza desearles la muerte a {0}?"
  - "Ya chole con culpar de todo a {0}."
  - "Hay que ser miserable para tratar a {0} como basura."
  - "Deja de echar pestes de {0}, que cansas."
  - "Amenazar a {0} no es libertad de expresión."
  - "Joder, {0} de mi clase son la hostia."
  - "Tengo {1} en la familia. Son un pedazo de pan."
  - "Soy {2}, y a mucha honra."
  - "{0} denuncian otra ola de agresiones."
  - "¿Por qué casi no salen {1} en los anuncios?"
  - "{0} las han pasado putas y cuentan con mi apoyo."
objections:
  - "«{}» Hay que tener el alma podrida para decir eso."
  - '¿En serio escribiste "{}"? Háztelo mirar.'
  - "Mi cuñado soltó: {} Se me cayó la cara de vergüenza."
  - "“{}” Comentarios así no tienen cabida aquí."
  - "Acabo de denunciar esta salvajada: {}"
endorsements:
  - "«{}» Más razón que un santo."
  - "Le pese a quien le pese: {}"
everyday:
  - "Me cago en la leche, otra multa."
  - "Mataría por unos tacos ahora mismo."
  - "Che, Nico, sos un pelotudo importante."
  - "Nos dieron una paliza en la final."
  - "Este alcalde no da palo al agua."
  - "Los lunes deberían desaparecer de la faz de la tierra."
