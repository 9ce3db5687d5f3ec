//! Differential fuzzing of kernel compilers: a generator, a reducer and a campaign.
