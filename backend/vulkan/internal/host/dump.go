package host

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
)

const dumpVariable = "OXICUDA_VULKAN_DUMP"

// dump writes a module into the folder that dumpVariable names, if any. The file is
// named by its content, so processes can share a folder.
func dump(code []uint32) error {
	dir := os.Getenv(dumpVariable)
	if dir == "" {
		return nil
	}
	data, err := binary.Append(nil, binary.LittleEndian, code)
	if err == nil {
		sum := sha256.Sum256(data)
		err = os.WriteFile(filepath.Join(dir, fmt.Sprintf("%x.spv", sum[:8])), data, 0o666)
	}
	if err != nil {
		return fmt.Errorf("%w; set %s to a folder that can be written, or unset it", err, dumpVariable)
	}
	return nil
}
