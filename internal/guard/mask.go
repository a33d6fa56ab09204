package guard

// longestSpelling is how many bytes one byte of a secret can take, when it is escaped twice over.
const longestSpelling = 8

// MaskMargin is how much of a file [Guard.Mask] must see on each side of a piece, to find every value that reaches into it.
func (g *Guard) MaskMargin() int { return g.NewConcealer().longest * longestSpelling }

// Mask overwrites the values that the tool may not see. Unlike [Guard.Conceal] it keeps every offset, for reads by position.
func (g *Guard) Mask(text []byte) {
	spans, _ := g.inward().scan(text, false)
	for _, s := range spans {
		for i := s.start; i < s.end; i++ {
			text[i] = '*'
		}
	}
}
