package quickjs

import (
	"slices"
	"sort"
)

// timSort is TimSort with V8's constants, so that it compares the same pairs in the same order. The first argument of
// before is always the item that came later. Whatever before answers, the items are only rearranged.
func timSort[T any](items []T, before func(later, earlier T) bool) {
	shortest, odd := len(items), 0
	for ; shortest >= 64; shortest >>= 1 {
		odd |= shortest & 1
	}
	s := sorter[T]{before: before, patience: longStreak}
	for rest := items; len(rest) > 0; {
		sorted := s.leadingRun(rest)
		run := rest[:max(sorted, min(shortest+odd, len(rest)))]
		for i := sorted; i < len(run); i++ {
			item := run[i]
			place := sort.Search(i, func(j int) bool { return before(item, run[j]) })
			copy(run[place+1:], run[place:i])
			run[place] = item
		}
		s.runs, rest = append(s.runs, run), rest[len(run):]
		s.collapse(false)
	}
	s.collapse(true)
}

// longStreak is how many items in a row must come from one run before searching pays.
const longStreak = 7

type sorter[T any] struct {
	before func(later, earlier T) bool
	// runs are sorted stretches that lie side by side.
	runs  [][]T
	spare []T
	// patience is the streak after which a merge starts to search. It adapts to the data.
	patience int
}

// leadingRun returns how many items at the start are in order, after turning them round if they descend.
func (s *sorter[T]) leadingRun(items []T) int {
	if len(items) == 1 {
		return 1
	}
	length, descends := 2, s.before(items[1], items[0])
	for length < len(items) && s.before(items[length], items[length-1]) == descends {
		length++
	}
	if descends {
		slices.Reverse(items[:length])
	}
	return length
}

// collapse merges runs until each is longer than the next two together, or with all until one is left.
func (s *sorter[T]) collapse(all bool) {
	short := func(i int) bool { return i >= 0 && len(s.runs[i]) <= len(s.runs[i+1])+len(s.runs[i+2]) }
	for len(s.runs) > 1 {
		i := len(s.runs) - 2
		if all || short(i-1) || short(i-2) {
			if i > 0 && len(s.runs[i-1]) < len(s.runs[i+1]) {
				i--
			}
		} else if len(s.runs[i]) > len(s.runs[i+1]) {
			return
		}
		s.merge(s.runs[i], s.runs[i+1])
		s.runs = slices.Replace(s.runs, i, i+2, s.runs[i][:len(s.runs[i])+len(s.runs[i+1])])
	}
}

// gallop returns the first index below length at which past holds. It looks in doubling steps from one end.
func gallop(length int, fromEnd bool, past func(int) bool) int {
	low, high := 0, length
	for distance := 0; distance < length; distance = 2*distance + 1 {
		i := distance
		if fromEnd {
			i = length - 1 - distance
		}
		isPast := past(i)
		if isPast {
			high = i
		} else {
			low = i + 1
		}
		if isPast != fromEnd {
			break
		}
	}
	return low + sort.Search(high-low, func(i int) bool { return past(low + i) })
}

// placeInEarlier and placeInLater find where an item of the other run belongs.
func (s *sorter[T]) placeInEarlier(run []T, item T, fromEnd bool) int {
	return gallop(len(run), fromEnd, func(i int) bool { return s.before(item, run[i]) })
}

func (s *sorter[T]) placeInLater(run []T, item T, fromEnd bool) int {
	return gallop(len(run), fromEnd, func(i int) bool { return !s.before(run[i], item) })
}

// merge joins two neighbours. It sets the shorter aside, and fills their place from that one's end.
func (s *sorter[T]) merge(a, b []T) {
	if a = a[s.placeInEarlier(a, b[0], false):]; len(a) == 0 {
		return
	}
	if b = b[:s.placeInLater(b, a[len(a)-1], true)]; len(b) == 0 {
		return
	}
	m := merger[T]{sorter: s, out: a[:len(a)+len(b)], aside: a, other: b, fromEnd: len(a) > len(b)}
	if m.fromEnd {
		m.aside, m.other = b, a
	}
	s.spare = append(s.spare[:0], m.aside...)
	m.aside = s.spare
	m.move(&m.other, 1)
	m.interleave()
	m.move(&m.other, len(m.other))
	m.move(&m.aside, len(m.aside))
}

type merger[T any] struct {
	*sorter[T]
	out, aside, other []T
	fromEnd           bool
}

func (m *merger[T]) next(run []T) T {
	if m.fromEnd {
		return run[len(run)-1]
	}
	return run[0]
}

// done says whether the rest needs no comparing. The last item that was set aside is known to go last.
func (m *merger[T]) done() bool { return len(m.aside) <= 1 || len(m.other) == 0 }

// move puts the next items of a run in their place, and says whether the merge is done.
func (m *merger[T]) move(run *[]T, count int) bool {
	if left := len(*run) - count; m.fromEnd {
		copy(m.out[len(m.out)-count:], (*run)[left:])
		m.out, *run = m.out[:len(m.out)-count], (*run)[:left]
	} else {
		copy(m.out, (*run)[:count])
		m.out, *run = m.out[count:], (*run)[count:]
	}
	return m.done()
}

func (m *merger[T]) interleave() {
	a, b := &m.aside, &m.other
	if m.fromEnd {
		a, b = b, a
	}
	count := func(run []T, place int) int {
		if m.fromEnd {
			return len(run) - place
		}
		return place
	}
	for !m.done() {
		var winner *[]T
		for streak := 0; streak < m.patience; streak++ {
			run := &m.aside
			if m.before(m.next(*b), m.next(*a)) {
				run = &m.other
			}
			if run != winner {
				winner, streak = run, 0
			}
			if m.move(run, 1) {
				return
			}
		}
		m.patience++
		for fromA, fromB := longStreak, 0; fromA >= longStreak || fromB >= longStreak; {
			m.patience = max(m.patience-1, 1)
			if fromA = count(*a, m.placeInEarlier(*a, m.next(*b), m.fromEnd)); m.move(a, fromA) || m.move(b, 1) {
				return
			}
			if fromB = count(*b, m.placeInLater(*b, m.next(*a), m.fromEnd)); m.move(b, fromB) || m.move(a, 1) {
				return
			}
		}
		m.patience++
	}
}
