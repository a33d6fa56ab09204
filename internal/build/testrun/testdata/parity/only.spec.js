describe('globals', () => {
  it.only('passes: alone', () => expect(vi.fn()).not.toHaveBeenCalled());
  it('skips: beside an only', () => expect.unreachable());
});
