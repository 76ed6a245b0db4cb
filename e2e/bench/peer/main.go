// Command peer is the speed baseline: franz-go, tuned, with pooled records and no checking at all.
//
//	peer -brokers 127.0.0.1:19091 -topic t -records 6000000 -size 100 -do produce|consume|both
//
// "both" produces while it consumes. The topic must exist, and reading starts at its first record.
package main

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"flag"
	"fmt"
	"log"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var (
	brokers = flag.String("brokers", "127.0.0.1:19091", "bootstrap servers")
	topic   = flag.String("topic", "peer", "an existing topic")
	records = flag.Int("records", 1_000_000, "records to move")
	size    = flag.Int("size", 100, "bytes of each value")
	do      = flag.String("do", "both", "produce, consume or both")
	codec   = flag.String("compression", "none", "none, lz4 or zstd")
	secure  = flag.Bool("tls", false, "use TLS, and trust the roots in SSL_CERT_FILE")
)

func connect(options ...kgo.Opt) *kgo.Client {
	if *secure {
		options = append(options, kgo.DialTLSConfig(new(tls.Config)))
	}
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(strings.Split(*brokers, ",")...))...)
	if err != nil {
		log.Fatal(err)
	}
	return client
}

func produce(ctx context.Context) {
	codecs := map[string]kgo.CompressionCodec{"none": kgo.NoCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression()}
	compression, known := codecs[*codec]
	if !known {
		log.Fatalf("unknown compression %q", *codec)
	}
	client := connect(
		kgo.DefaultProduceTopic(*topic),
		kgo.ProducerBatchCompression(compression),
		kgo.ProducerLinger(10*time.Millisecond),
		kgo.MaxBufferedRecords(min(100_000, (32<<20) / *size)),
	)
	defer client.Close()

	// No batch holds a value twice. With a codec, half of each value is zeros.
	values := make([][]byte, 1 + (1<<20) / *size)
	for i := range values {
		values[i] = make([]byte, *size)
		if *codec == "none" {
			rand.Read(values[i])
		} else {
			rand.Read(values[i][:*size/2])
		}
	}
	free := sync.Pool{New: func() any { return new(kgo.Record) }}
	acked := func(record *kgo.Record, err error) {
		if err != nil {
			log.Fatal(err)
		}
		free.Put(record)
	}
	for i := range *records {
		record := free.Get().(*kgo.Record)
		*record = kgo.Record{Value: values[i%len(values)]}
		client.Produce(ctx, record, acked)
	}
	if err := client.Flush(ctx); err != nil {
		log.Fatal(err)
	}
}

// slab hands the client back the slices that it has finished with.
type slab[T any] struct{ free sync.Pool }

func (s *slab[T]) get(n int) []T {
	if used, ok := s.free.Get().([]T); ok && cap(used) >= n {
		return used[:0]
	}
	return make([]T, 0, n)
}

type pools struct {
	raw     slab[kmsg.Record]
	decoded slab[kgo.Record]
}

func (p *pools) GetKRecords(n int) []kmsg.Record { return p.raw.get(n) }
func (p *pools) PutKRecords(used []kmsg.Record)  { p.raw.free.Put(used) }
func (p *pools) GetRecords(n int) []kgo.Record   { return p.decoded.get(n) }
func (p *pools) PutRecords(used []kgo.Record)    { p.decoded.free.Put(used) }

func consume(ctx context.Context) {
	client := connect(kgo.ConsumeTopics(*topic), kgo.WithPools(new(pools)))
	defer client.Close()
	for seen := 0; seen < *records; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			log.Fatal(err)
		}
		seen += fetches.NumRecords()
		fetches.EachRecord((*kgo.Record).Recycle)
	}
}

func main() {
	flag.Parse()
	debug.SetGCPercent(400)
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	jobs, known := map[string][]func(context.Context){"produce": {produce}, "consume": {consume}, "both": {produce, consume}}[*do]
	if !known {
		log.Fatalf("unknown job %q", *do)
	}
	began := time.Now()
	var running sync.WaitGroup
	for _, job := range jobs {
		running.Go(func() { job(ctx) })
	}
	running.Wait()
	fmt.Printf("%.0f records/s\n", float64(*records)/time.Since(began).Seconds())
}
