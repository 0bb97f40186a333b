package main

import (
	"log"
	"os"
)

func Example() {
	if err := os.Chdir("../.."); err != nil {
		log.Fatal(err)
	}
	main()
	// Output: [6] [305 304.75 304.25 303.375 302.375 301.125]
}
