package ucx_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gozarr/zarr/nd"
	"github.com/gozarr/zarr/transfer/ucx"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// This prints "[2 3] float32 in host memory" and "[1 2 3 4 5 6]". It needs UCX.
func Example() {
	ctx := context.Background()
	listener, err := ucx.Listen(":0") // on loopback
	check(err)
	defer listener.Close()

	const tag = 1
	go func() {
		sender, err := ucx.Dial(ctx, listener.Addr().String())
		check(err)
		defer sender.Close()
		v, err := nd.ViewOf([]float32{1, 2, 3, 4, 5, 6}, 2, 3)
		check(err)
		check(sender.Send(ctx, tag, v))
	}()

	receiver, err := listener.Accept(ctx)
	check(err)
	defer receiver.Close()
	message, err := receiver.Receive(ctx, tag, nil)
	check(err)
	values, err := nd.Data[float32](message.View)
	check(err)
	fmt.Println(message.View)
	fmt.Println(values)
}
