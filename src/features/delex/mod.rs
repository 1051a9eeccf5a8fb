//! The features of Szarvas, Biemann and Gurevych (2013), section 4.3, no more and no fewer. Those of
//! section 4.3.4 are the group `pos`.

pub mod ngrams;
pub mod thesaurus;
pub mod wordnet;
