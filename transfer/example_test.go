package transfer_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/transfer"
)

func Example() {
	ctx := context.Background()
	listener, err := transfer.Listen("tcp", ":0") // on loopback
	if err != nil {
		log.Fatal(err)
	}
	defer listener.Close()

	const tag = 1
	go func() {
		sender, err := transfer.Dial(ctx, "tcp", listener.Addr().String())
		if err != nil {
			log.Fatal(err)
		}
		defer sender.Close()
		v, _ := nd.ViewOf([]float32{1, 2, 3, 4, 5, 6}, 2, 3)
		if err := sender.Send(ctx, tag, v); err != nil {
			log.Fatal(err)
		}
	}()

	receiver, err := listener.Accept(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer receiver.Close()
	message, err := receiver.Receive(ctx, tag, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer message.Close()
	fmt.Println(message.View)
	fmt.Println(nd.Data[float32](message.View))
	// Output:
	// [2 3] float32 in host memory
	// [1 2 3 4 5 6] <nil>
}
