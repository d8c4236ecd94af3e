package natsd

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"time"

	"waypost/internal/base/atomicfile"
	"waypost/internal/domain/secret"
	"waypost/internal/logs/mesh"
)

// writeCertificates derives an authority and the region's certificate from the cluster secret, so
// that regions know each other with nothing to hand out or renew. It gives the files' settings.
func (c Config) writeCertificates() (string, error) {
	keyFor := func(name string) ed25519.PrivateKey {
		seed := secret.MAC(c.Secret.Key(secret.Peers), "certificate "+name)
		return ed25519.NewKeyFromSeed(seed[:])
	}
	template := func(name string, serial int64) *x509.Certificate {
		return &x509.Certificate{
			Subject: pkix.Name{CommonName: "Waypost " + name}, SerialNumber: big.NewInt(serial),
			NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC),
			KeyUsage: x509.KeyUsageDigitalSignature, BasicConstraintsValid: true,
		}
	}
	domain := mesh.Domain(c.Topology.Local)
	authority, authorityKey := template("regions", 1), keyFor("authority")
	authority.IsCA = true
	authority.KeyUsage = x509.KeyUsageCertSign
	own, ownKey := template(domain, 2+int64(c.Topology.Local)), keyFor(domain)
	own.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	for _, peer := range c.Topology.Own().Peers {
		host, _, _ := net.SplitHostPort(peer)
		if ip := net.ParseIP(host); ip != nil {
			own.IPAddresses = append(own.IPAddresses, ip)
		} else {
			own.DNSNames = append(own.DNSNames, host)
		}
	}
	authorityDER, authorityErr := x509.CreateCertificate(rand.Reader, authority, authority, authorityKey.Public(), authorityKey)
	ownDER, ownErr := x509.CreateCertificate(rand.Reader, own, authority, ownKey.Public(), authorityKey)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(ownKey)
	err := errors.Join(authorityErr, ownErr, keyErr, os.MkdirAll(c.TLSDir, 0o700))
	write := func(name, kind string, der []byte) string {
		path := filepath.Join(c.TLSDir, name)
		if err == nil {
			err = atomicfile.Write(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
		}
		return quote(path)
	}
	settings := fmt.Sprintf("ca_file: %s, cert_file: %s, key_file: %s", write("regions-ca.pem", "CERTIFICATE", authorityDER),
		write(domain+".pem", "CERTIFICATE", ownDER), write(domain+"-key.pem", "PRIVATE KEY", keyDER))
	return settings, err
}
