#!/usr/bin/env bash
# Makes the stores that the unit tests read, so that those tests need no Java. The keys protect nothing.
set -euo pipefail
cd "$(dirname "$0")"
rm -f ./*.jks ./*.p12 ./*.jceks
export LC_ALL=C.UTF-8
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

all=(-keystore "$work/all.p12" -storepass store-pass)
keytool -genkeypair "${all[@]}" -keyalg EC -alias ca -dname CN=ca -ext bc:c
keytool -genkeypair "${all[@]}" -keyalg EC -alias other -dname CN=other -ext bc:c
keytool -genkeypair "${all[@]}" -keyalg RSA -alias client -dname CN=client -signer ca
for alias in ca other; do
  keytool -exportcert "${all[@]}" -alias $alias -file "$work/$alias.der"
done

# truststore FILE OPTION...
truststore() {
  for alias in ca other; do
    keytool -importcert -noprompt -alias $alias -file "$work/$alias.der" -storepass store-pass -keystore "$@"
  done
}
# keystore FILE OPTION...
keystore() {
  keytool -importkeystore -srckeystore "$work/all.p12" -srcstorepass store-pass -srcalias client -destkeystore "$@"
}

truststore trust.jks -storetype JKS
truststore trust.jceks -storetype JCEKS
truststore trust.p12
truststore trust-java8.p12 -J-Dkeystore.pkcs12.legacy
truststore trust-no-password.p12 -J-Dkeystore.pkcs12.certProtectionAlgorithm=NONE -J-Dkeystore.pkcs12.macAlgorithm=NONE
keystore client.p12 -deststorepass store-pass
keystore client-java8.p12 -deststorepass store-pass -J-Dkeystore.pkcs12.legacy
keystore client.jks -deststoretype JKS -deststorepass störe-pass -destkeypass key-pass
keytool -importcert -noprompt -alias other -file "$work/other.der" -keystore client.jks -storepass störe-pass
