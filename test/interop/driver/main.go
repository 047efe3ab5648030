//go:build interop

// Driver is what the conformance suite runs as a client: driver SAUCER URL. It does what a user would. It
// launches saucer as an MCP client does, uses all that is listed, and logs in when it is told to.
// With only a link, it is the browser for that login.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/tidwall/gjson"
)

const (
	maxLogins = 2
	// documentURL is the client ID that the suite expects. Nobody fetches it.
	documentURL = "https://conformance-test.local/client-metadata.json"
)

type object = map[string]any

var (
	// Only its user knows that a server wants OAuth if it publishes nothing about that.
	wantsLogin = regexp.MustCompile(`saucer login Suite|401 from`)

	scenario = os.Getenv("MCP_CONFORMANCE_SCENARIO")
	given    = gjson.Parse(os.Getenv("MCP_CONFORMANCE_CONTEXT"))
)

func main() {
	var err error
	if len(os.Args) == 2 {
		err = browse(os.Args[1])
	} else {
		err = drive(os.Args[1], os.Args[2])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func browse(link string) error {
	resp, err := http.Get(link)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

func drive(saucer, address string) error {
	home, err := os.MkdirTemp("", "driver")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	config := filepath.Join(home, "mcp.yaml")
	file, _ := json.Marshal(object{"A": object{"default": object{"action": []object{entry(address)}}}})
	if err := os.WriteFile(config, file, 0o600); err != nil {
		return err
	}
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(saucer, append(args, "--config", config)...)
		cmd.Env = []string{"HOME=" + home, "BROWSER=" + os.Args[0]}
		return cmd
	}
	for logins := 0; ; logins++ {
		said, err := use(command("router", "--stdio"))
		fmt.Printf("%s\n", said)
		if err != nil || !wantsLogin.Match(said) {
			return err
		}
		if logins == maxLogins {
			return errors.New("the server still wants a login")
		}
		said, err = command("login", "Suite", "--client-metadata-url", documentURL).CombinedOutput()
		fmt.Printf("%s\n", said)
		if err != nil {
			return fmt.Errorf("log in: %w", err)
		}
	}
}

func entry(address string) object {
	server := object{"namespace": "Suite", "type": "http", "url": address, "connect_timeout": "60s", "timeout": "30s"}
	if given.Get("client_id").Exists() {
		server["oauth"] = object{
			"client_id": given.Get("client_id").Value(), "client_secret": given.Get("client_secret").Value(),
			"private_key": given.Get("private_key_pem").Value(), "issuer": given.Get("issuer").Value(),
			"login": scenario == "auth/pre-registration",
		}
	}
	return server
}
