// Runs franz-go's in-memory Kafka on loopback until it is killed, with one broker on each port that is given.
package main

import (
	"fmt"
	"log"
	"os"
	"strconv"

	"github.com/twmb/franz-go/pkg/kfake"
)

func main() {
	var ports []int
	for _, argument := range os.Args[1:] {
		port, err := strconv.Atoi(argument)
		if err != nil {
			log.Fatalf("usage: kfake PORT...: %v", err)
		}
		ports = append(ports, port)
	}
	cluster, err := kfake.NewCluster(kfake.Ports(ports...))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("listening on", cluster.ListenAddrs())
	select {}
}
