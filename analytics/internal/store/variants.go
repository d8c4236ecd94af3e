package store

// VariantDomain holds the tallies of splits' variants, each stored like a link of its own. No host
// has this name. Their clicks are counted under their links too, so every selection leaves them out.
const VariantDomain = "*variants"
