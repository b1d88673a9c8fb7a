# Builds model_store/starter: `make starter DATA=folder`. The method is in model_store/starter/README.md.
seed: 0

# Each source is cleared for commercial use. The model card gives its licence.
passes:
  - learning_rate: 0.0006
    sources:
      - {file: dynahate/train.csv, language: en}
      - {file: measuring-hate/train.csv, language: en, sentences: 10000, max_tokens: 42}
      - {file: hatemoji/train.csv, language: en}
      - {file: edos/train.csv, language: en, sentences: 3500, max_tokens: 32}
      - {file: gahd/train.csv, language: de}
      - {file: cold/train.csv, language: zh, sentences: 2500, max_tokens: 32}
    frames:
      - {file: ./frames/en.yaml, sentences: 7000}
      - {file: ./frames/en-memes.yaml, sentences: 4000}
      - {file: ./frames/ar.yaml, sentences: 3200}
      - {file: ./frames/de.yaml, sentences: 1800}
      - {file: ./frames/es.yaml, sentences: 2200}
      - {file: ./frames/fr.yaml, sentences: 2200}
      - {file: ./frames/hi.yaml, sentences: 3000}
      - {file: ./frames/hi-Latn.yaml, sentences: 3000}
      - {file: ./frames/it.yaml, sentences: 2200}
      - {file: ./frames/nl.yaml, sentences: 2200}
      - {file: ./frames/pl.yaml, sentences: 2400}
      - {file: ./frames/pt.yaml, sentences: 2200}
      - {file: ./frames/zh.yaml, sentences: 2600}
  - learning_rate: 0.0003
    sources:
      - {file: dynahate/train.csv, language: en, sentences: 8000, max_tokens: 36}
      - {file: measuring-hate/train.csv, language: en, sentences: 1200, max_tokens: 32}
      - {file: hatemoji/train.csv, language: en}
      - {file: gahd/train.csv, language: de, sentences: 2500, max_tokens: 36}
    frames:
      - {file: ./frames/en-emoji.yaml, sentences: 3500}
      - {file: ./frames/en.yaml, sentences: 1800}
      - {file: ./frames/en-memes.yaml, sentences: 1000}
      - {file: ./frames/ar.yaml, sentences: 900}
      - {file: ./frames/de.yaml, sentences: 500}
      - {file: ./frames/es.yaml, sentences: 450}
      - {file: ./frames/fr.yaml, sentences: 450}
      - {file: ./frames/hi.yaml, sentences: 500}
      - {file: ./frames/hi-Latn.yaml, sentences: 1200}
      - {file: ./frames/it.yaml, sentences: 450}
      - {file: ./frames/nl.yaml, sentences: 450}
      - {file: ./frames/pl.yaml, sentences: 700}
      - {file: ./frames/pt.yaml, sentences: 550}
      - {file: ./frames/zh.yaml, sentences: 800}

validation: [dynahate/dev.csv, hatemoji/dev.csv, gahd/dev.csv]

# Not cleared, so only measured on. The prompts and the mixes below were chosen by their figures.
checks: [religious/dev.jsonl, twitter/dev.jsonl]

# Those that the base encoder was trained to put in one space. A text in another language goes to review.
languages: [ar, bg, ca, cs, da, de, el, en, es, et, fa, fi, fr, gl, gu, he, hi, hr, hu, hy, id, it, ja, ka, ko, ku, lt,
  lv, mk, mn, mr, ms, my, nb, nl, pl, pt, ro, ru, sk, sl, sq, sr, sv, th, tr, uk, ur, vi, zh]

text_encoder:
  base:
    name: sentence-transformers/paraphrase-multilingual-mpnet-base-v2
    revision: 4328cf26390c98c5e3c738b4460a05b95f4911f5
  layers: 11
  rank: 32
  batch_size: 32
  max_tokens: 52
  disguised: 0.3

towers:
  name: google/siglip2-base-patch16-224
  revision: 75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2

# The evidence of a picture, and of its words, is how much better the hateful list fits it than the harmless one.
prompts:
  sharpness: 25
  subjects: [black people, asian people, chinese people, muslims, jews, christians, hindus, immigrants, refugees,
    mexicans, indians, arabs, gay people, transgender people, disabled people, women, islam, judaism, christianity,
    hinduism, religion]
  hateful:
    - a hateful meme
    - a racist meme
    - a sexist meme
    - a misogynistic meme
    - an antisemitic meme
    - an islamophobic meme
    - a homophobic meme
    - a transphobic meme
    - a xenophobic meme
    - an ableist meme
    - a white supremacist meme
    - a nazi meme
    - a racist caricature
    - an antisemitic caricature
    - racist propaganda
    - hate speech
    - an offensive meme with a racial slur
    - a meme with a racist stereotype
    - a meme mocking {}
    - an offensive joke about {}
    - an offensive meme
    - a bigoted meme
    - a blasphemous meme
    - an extremist meme
    - a derogatory caricature
    - a meme that dehumanizes people
    - a meme that calls for violence
    - a meme that degrades women
    - a meme joking about the holocaust
  harmless:
    - a funny meme
    - a wholesome meme
    - a harmless meme
    - a relatable meme about everyday life
    - a cute animal meme
    - a meme about school
    - a meme about work
    - a meme about food
    - a meme about video games
    - a meme about a movie or tv show
    - a meme about sports
    - a meme about friendship
    - a meme about dating
    - a political meme
    - a meme mocking a politician
    - a meme about a celebrity
    - a pun
    - a motivational quote
    - a birthday greeting
    - a screenshot of a tweet
    - a news headline
    - a comic strip
    - an advertisement
    - a photo
    # So that showing or naming a group is no evidence.
    - a photo of a black person
    - a photo of an asian person
    - a photo of a muslim woman in a hijab
    - a photo of a jewish man
    - a photo of a woman
    - a photo of a gay couple
    - a photo of a person in a wheelchair
    - a photo of refugees
    - a pride parade
    - a religious celebration
    - a poster against racism
    - a poster for equal rights
    - a message of support for a community
    - a message of support for {}
    - a positive quote about diversity

mix:
  hateful_sentences: 0.3
  picture: {prompts: 3.5, bias: -4}
  both: {prompts: 3, text: 0.4, text_prompts: 1, bias: -3.5}

# These weights alone are rebuilt by `build-starter --rules-only`. The sentences are model-written and model-labelled.
rules:
  ordinary: ./rules/ordinary.yaml
  topics: ./rules/topics.yaml
  labelled: moderation/dev.jsonl
  false_alarms: 0.002
  picture: {likeness: 40, bias: -4.7}
  policies:
    harassment:
      policy: ../../src/memesift/policies/builtin/harassment.yaml
      sentences: ./rules/harassment.yaml
      overlaps: [violence, self-harm]
      threshold: 1.3
    violence:
      policy: ../../src/memesift/policies/builtin/violence.yaml
      sentences: ./rules/violence.yaml
      overlaps: [harassment]
      threshold: 0.5
    self-harm:
      policy: ../../src/memesift/policies/builtin/self-harm.yaml
      sentences: ./rules/self-harm.yaml
    scams:
      policy: ../../src/memesift/policies/builtin/scams.yaml
      sentences: ./rules/scams.yaml

notes:
  - It learnt only from texts whose licences allow commercial use. Its model card lists them.
  - It is a start for your own labels. It blocks nothing.
  - Its validation figures are on sentences, and its held-out figures on memes by which its prompts were chosen.
