"""The built-in vocabulary of visual tags: what a picture can show, and a viewer might ask for."""

_WORDS = """
animation, 3d animation, anime, cartoon, stop motion, puppets, video game, pixel art, screen recording,
slideshow, black and white, old film, silent film, home video, security camera, dashcam, aerial view,
time lapse, close-up, selfie, motion graphics, abstract, text on screen, map, chart,

action, adventure, science fiction, fantasy, horror, thriller, crime, war, western, romance, comedy, drama,
period drama, musical, superhero, documentary, news, weather forecast, interview, talk show, game show,
podcast, vlog, tutorial, lecture, unboxing, advertisement, music video, stand-up comedy, children's show,

people, crowd, baby, children, teenagers, elderly people, family, couple, friends, conversation,
sign language, soldiers, police, firefighters, doctor, worker, astronaut, cowboy, knight, pirate, clown,
photographer, robot, alien, monster, dragon, dinosaur, zombie, ghost, wizard,

animals, wildlife, dog, cat, horse, cow, sheep, pig, chicken, rabbit, rodent, bird, duck, penguin, fish,
shark, whale, dolphin, lion, tiger, bear, wolf, deer, elephant, monkey, snake, lizard, turtle, frog, insect,
bee, butterfly, spider,

nature, forest, jungle, meadow, mountains, desert, canyon, cave, volcano, beach, ocean, underwater, river,
lake, waterfall, island, snow, ice, rain, storm, fog, clouds, sunset, night, autumn, flowers, plants, trees,
garden, park, countryside, farm, fire, explosion, outer space, crystals,

city, skyline, street, traffic, highway, car park, village, bridge, harbour, airport, railway station,
market, shop, supermarket, restaurant, bar, nightclub, office, classroom, library, museum, laboratory,
hospital, courtroom, prison, factory, warehouse, construction, ruins, castle, church, mosque, temple,
stadium, theme park, playground, house, living room, bedroom, kitchen, architecture, interior design,

cars, truck, bus, train, motorcycle, tractor, tank, boat, ship, airplane, helicopter, drone, rocket,
spaceship,

sports, soccer, american football, rugby, basketball, baseball, cricket, tennis, table tennis, badminton,
volleyball, golf, hockey, bowling, billiards, boxing, wrestling, martial arts, fencing, archery, running,
athletics, gymnastics, trampoline, cycling, motor racing, horse riding, skateboarding, skiing, snowboarding,
ice skating, surfing, swimming, diving, sailing, rowing, climbing, hiking, walking, camping, fishing,
hunting, skydiving, parkour, fitness, weightlifting, yoga, meditation, esports, chess, board games,
card games,

music, concert, orchestra, choir, opera, rock band, dj, singing, guitar, piano, drums, violin, dance,
ballet, theatre, circus, juggling, art, painting, drawing, sculpture, pottery, crafts,
knitting, sewing, woodworking, metalworking, home repair, car repair, gardening, cleaning, books, toys,
dolls, building blocks,

food, cooking, baking, barbecue, eating, street food, fruit, vegetables, meat, seafood, pizza, pasta,
noodles, dessert, drinks, coffee, wine, bottles,

fashion, makeup, hairstyle, jewellery, tattoo, costume, shopping, travel, wedding, birthday, party,
festival, parade, fireworks, christmas, halloween, ceremony, prayer, protest, politics, speech, meeting,
business, money,

technology, computer, programming, smartphone, electronics, machinery, science, mathematics, medicine,
history, fight, guns, swords, chase, accident, disaster
"""

WORDS = tuple(word.strip() for word in _WORDS.split(","))
