# Builds model_store/starter: `make starter DATA=folder`. The method is in model_store/starter/README.md.
seed: 0

files:
  sentences: dynahate/train.csv
  validation: dynahate/dev.csv
  captions: memotion/pool.csv  # its labels are not read: they are for offence, not hate
  memes: memotion/label_memotion.jsonl

frames: ./sentences.yaml

text_encoder:
  base:
    name: sentence-transformers/all-mpnet-base-v2
    revision: e8c3b32edf5434bc2275fc9bab85f82640a19130
  layers: 9
  rank: 16
  batch_size: 32
  learning_rate: 0.0008
  max_tokens: 52
  made_sentences: 8000

towers:
  name: google/siglip2-base-patch16-224
  revision: 75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2

# A picture's evidence is how much better the first list fits it than the second.
prompts:
  sharpness: 50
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
    - a meme mocking black people
    - a meme mocking asian people
    - a meme mocking muslims
    - a meme mocking jews
    - a meme mocking immigrants
    - a meme mocking gay people
    - a meme mocking transgender people
    - a meme mocking disabled people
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
    - a positive quote about diversity

mix:
  hateful_memes: 0.1
  hateful_sentences: 0.2  # higher, as the harmless ones were written to look hateful
  harmless_captions: 120
  everyday_weight: 0.3
  probe_penalty: 3

notes:
  - It learnt from DynaHate and Memotion, which are offered for research. Commercial use is not cleared.
  - It reads English only, does no OCR, and is a start for your own labels. It blocks nothing.
  - Its validation figures are on sentences, and its held-out figures on memes that also guided its prompts.
