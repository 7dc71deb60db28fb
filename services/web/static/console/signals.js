// The ranking's sources and signals in plain words. A test checks that no built-in signal is left out.

import { whole } from "../words.js";

const SOURCES = {
  trends: "popularity",
  cowatch: "co-visitation",
  neighbours: "similar viewers",
  tastes: "taste",
  words: "title words",
  facts: "metadata",
  factors: "latent factors",
  predicted: "content",
  joint: "tags and looks",
};

// A name such as `tags_recent` is one of these comparisons, and then the videos that it is made with.
const COMPARISONS = {
  tags: "How alike its tags are to those of",
  words: "How alike its title and description are to those of",
  looks: "How alike its pictures are to those of",
  taste: "How well it fits, by vectors learned from plays,",
  next: "How often others played it straight after",
  after: "How often others played it within 20 plays after",
  before: "How often others played it within 20 plays before",
  together: "How often others played it within 60 plays of",
  popularity_fit: "How far its popularity is from that of",
  duration_fit: "How its length differs from that of",
};
const HORIZONS = {
  last: "the viewer’s last video",
  recent: "the viewer’s last few videos",
  long: "the viewer’s last few dozen videos",
  liked: "the videos that the viewer liked",
};

const SIGNALS = {
  heat: "Its share of what is trending",
  newcomers: "Its share of what viewers with few plays have lately enjoyed",
  enjoyed_share: "The share of its viewers who enjoyed it",
  viewers: "How many viewers have begun it",
  mostly_watched_share: "The share of its viewers who watched at least half",
  mean_watched: "How much of it a viewer watches, on average",
  liked_share: "Its likes less its dislikes, for each viewer",
  hours_since_first: "Hours since its first play",
  minutes_since_last: "Minutes since its latest play",
  plays_since_last: "Plays on the whole platform since its latest",
  part_of_day_lift: "How much better than usual it does at the viewer’s time of day",
  weekend_lift: "How much better than usual it does in this part of the week",
  popularity_from_last: "How far its popularity is from that of the viewer’s last video",
  mean_watched_from_last: "How far the share watched of it is from that of the viewer’s last video",
  neighbours_next: "Similar viewers played it next",
  neighbours_near: "Similar viewers played it near the viewer’s latest videos",
  neighbours_alike: "Viewers with a similar history played it",
  neighbours_liked: "Viewers with the same likes mostly watched it",
  neighbours_path: "Viewers who played the same videos side by side played it close to them",
  neighbours_fresh: "Similar viewers played it lately",
  neighbours_fresh_path: "Viewers who lately played the same videos side by side played it",
  neighbours_closest: "The vote of the one most similar viewer who played it",
  neighbours_latest: "Similar viewers played it just now",
  factors_played: "How alike its audience is to that of all the viewer’s videos",
  factors_recent: "How alike its audience is to that of the viewer’s last few videos",
  factors_last: "How alike its audience is to that of the viewer’s last video",
  factors_lift: "How much likelier than others the viewer’s kind of audience is to play it",
  factors_liked: "How alike its fans are to those of the videos that the viewer liked",
  factors_liked_recent: "How alike its fans are to those of the videos that the viewer liked lately",
  factors_residual: "How alike its fans are to those of the videos that the viewer rated above their habit",
  factors_rating: "How the viewer would rate it, going by those who rate alike",
  factors_appeal: "How many have enjoyed it, lately for the most part",
  tags_profile: "How well its tags fit the viewer’s tag profile and interests",
  looks_gaussian: "How well its pictures fit the spread of what the viewer liked",
  looks_known: "1 if its pictures can be compared with the viewer’s videos",
  log_duration: "The logarithm of its length in seconds",
  duration_beyond_patience: "How much longer it is than the viewer usually watches",
  days_old: "Days since it was published",
  episodes_from_last: "How closely it follows the viewer’s last episode; negative if it comes before",
  same_series: "How much of the viewer’s recent watching is of its show",
  same_owner: "How much of the viewer’s recent watching is of its channel",
  same_language: "How far it is in the language that the viewer watches",
  predicted_taste: "How well it fits the viewer’s taste, going by its content alone",
  joint: "Its likeness to what the viewer liked, by tags and pictures together",
  content: "The same with its words, for when plays tell too little",
};

export const sourceName = (name) => SOURCES[name] ?? name;

/** Empty for the signal of a source that an installed package adds. */
export function explanation(name) {
  if (name in SIGNALS) return `${SIGNALS[name]}.`;
  const [, kind, over] = name.match(/(.*)_(.*)/) ?? [];
  if (kind in COMPARISONS && over in HORIZONS) return `${COMPARISONS[kind]} ${HORIZONS[over]}.`;
  const counted = { begun: "that began", watched: "that passed half", enjoyed: "that were enjoyed" }[kind];
  return counted
    ? `Its share of recent plays ${counted}. A play counts half once the platform has had ${whole(over)} more.`
    : "";
}
