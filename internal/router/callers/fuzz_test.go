package callers

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/go-jose/go-jose/v4"
	. "github.com/onsi/gomega"
)

func fuzzIssuer(f *testing.F) (public []byte, token string) {
	g, key := NewWithT(f), ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	public, err := json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: key.Public(), KeyID: "k"}}})
	g.Expect(err).NotTo(HaveOccurred())
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: key}, nil)
	g.Expect(err).NotTo(HaveOccurred())
	signed, err := signer.Sign([]byte(`{"iss":"i","sub":"ann","exp":4000000000,"groups":"staff"}`))
	g.Expect(err).NotTo(HaveOccurred())
	token, err = signed.CompactSerialize()
	g.Expect(err).NotTo(HaveOccurred())
	return public, token
}

func FuzzOnlySignedClaimsAreBelieved(f *testing.F) {
	public, genuine := fuzzIssuer(f)
	keys, err := parseKeys(public)
	NewWithT(f).Expect(err).NotTo(HaveOccurred())
	issued, _ := parseToken(genuine)
	parts := strings.Split(genuine, ".")
	f.Add([]byte(`{"alg":"EdDSA"}`), []byte(`{"iss":"i","sub":"ann","exp":4000000000,"groups":"staff"}`), parts[2])
	f.Add([]byte(`{"alg":"EdDSA","kid":"k"}`), []byte(`{"sub":"bob","exp":1e300,"groups":["a"]}`), parts[2])
	f.Add([]byte(`{"alg":"none"}`), []byte(`{"sub":"ann"}`), "")
	f.Fuzz(func(t *testing.T, header, payload []byte, signature string) {
		g, encode := NewWithT(t), base64.RawURLEncoding.EncodeToString
		bearer := encode(header) + "." + encode(payload) + "." + signature
		token, refused := parseToken(bearer)
		if refused == nil {
			_, refused = token.signedBy(t.Context(), keys)
		}
		if refused != nil {
			g.Expect(bearer).NotTo(Equal(genuine))
			g.Expect(refused.status).To(Equal(http.StatusUnauthorized))
			return
		}
		g.Expect(token.claims).To(Equal(issued.claims))
	})
}

func FuzzKeySetVerifiesOnlyWithItsIssuersKey(f *testing.F) {
	public, genuine := fuzzIssuer(f)
	token, _ := parseToken(genuine)
	issuers := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)).Public().(ed25519.PublicKey)
	f.Add(public)
	f.Add([]byte(`{"keys":[{"kty":"oct","k":"AAAA"},{"kty":"RSA","n":"AQAB","e":"AQAB"},null,{"kty":"EC"}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		g := NewWithT(t)
		set, err := parseKeys(text)
		if err != nil {
			g.Expect(err).To(MatchError(HavePrefix("not a JSON Web Key Set")))
			return
		}
		hasIssuers := false
		for _, key := range set.keys {
			g.Expect(key.IsPublic()).To(BeTrue())
			hasIssuers = hasIssuers || issuers.Equal(key.Key)
		}
		if verifies := set.verifies(token.jwt); verifies || bytes.Equal(text, public) {
			g.Expect(verifies && hasIssuers).To(BeTrue())
		}
	})
}
