package api

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "waypost/proto"
)

// conversion turns a setting's stored value into the API's, and back.
type conversion struct{ toAPI, toStored func(any) any }

func convertBy[Stored, API any](toAPI func(Stored) API, toStored func(API) Stored) *conversion {
	return &conversion{
		toAPI:    func(value any) any { return toAPI(value.(Stored)) },
		toStored: func(value any) any { return toStored(value.(API)) },
	}
}

var (
	asTimestamp = convertBy((*timestamppb.Timestamp).AsTime, timestamppb.New)
	asInverse   = convertBy(not, not)
	asUTM       = convertBy(utmOf, storedUTM)
	asCard      = convertBy(cardOf, storedCard)
	asRules     = convertBy(rulesOf, storedRules)
)

func not(value bool) bool { return !value }

// SettingNamed finds a row of Settings.
func SettingNamed(name string) (Setting, bool) {
	i := slices.IndexFunc(Settings, func(s Setting) bool { return s.Name == name })
	if i < 0 {
		return Setting{}, false
	}
	return Settings[i], true
}

// Get returns the setting's value in a *NewLink, *Edit, *Portable or *Link. It returns nil if
// the field is missing or zero, and never a pointer.
func (s Setting) Get(from any) any {
	field := fieldNamed(from, s.Name)
	if !field.IsValid() || field.IsZero() {
		return nil
	}
	return reflect.Indirect(field).Interface()
}

// Set is the opposite of Get.
func (s Setting) Set(into, value any) {
	field := fieldNamed(into, s.Name)
	if field.Kind() == reflect.Pointer {
		field.Set(reflect.New(field.Type().Elem()))
	}
	reflect.Indirect(field).Set(reflect.ValueOf(value))
}

// Zero is the zero value of the type that Get returns and Set takes.
func (s Setting) Zero() any {
	fieldType := fieldNamed(&Edit{}, s.Name).Type()
	if fieldType.Kind() == reflect.Pointer {
		fieldType = fieldType.Elem()
	}
	return reflect.Zero(fieldType).Interface()
}

// Copy makes the stored setting in to the same as in from, which clears it if from has none.
func (s Setting) Copy(to, from *pb.LinkSettings) {
	if !s.InputOnly {
		s.storedField(to).Set(s.storedField(from))
	}
}

func (s Setting) storedField(stored *pb.LinkSettings) reflect.Value {
	if stored == nil {
		stored = &pb.LinkSettings{}
	}
	return fieldNamed(stored, cmp.Or(s.storedAs, s.Name))
}

// StoredSettings converts the settings in a *NewLink, *Edit or *Portable, except the InputOnly ones.
func StoredSettings(from any) *pb.LinkSettings {
	stored := &pb.LinkSettings{}
	for _, s := range Settings {
		value := s.Get(from)
		if value == nil || s.InputOnly {
			continue
		}
		if s.convert != nil {
			value = s.convert.toStored(value)
		}
		s.storedField(stored).Set(reflect.ValueOf(value))
	}
	return stored
}

// load is the opposite of StoredSettings. It leaves a field alone if no value is stored for it.
func load(into any, stored *pb.LinkSettings) {
	for _, s := range Settings {
		if s.InputOnly || s.storedField(stored).IsZero() {
			continue
		}
		value := s.storedField(stored).Interface()
		if s.convert != nil {
			value = s.convert.toAPI(value)
		}
		s.Set(into, value)
	}
}

// SetSettings fills in a new Link's settings, with defaults for those that are not stored.
func (l *Link) SetSettings(stored *pb.LinkSettings) {
	for _, s := range Settings {
		if s.Default != nil {
			s.Set(l, s.Default)
		} else if field := fieldNamed(l, s.Name); field.Kind() == reflect.Slice {
			field.Set(reflect.MakeSlice(field.Type(), 0, 0)) // An answer has [], never null.
		}
	}
	load(l, stored)
	l.HasPassword = stored.GetPasswordHash() != ""
}

// SetSettings fills in a new Portable's settings, and leaves out those that are not stored.
func (p *Portable) SetSettings(stored *pb.LinkSettings) {
	load(p, stored)
	p.PasswordHash = stored.GetPasswordHash()
}

// fieldIndexes locates the fields of each type that holds settings, by JSON name. Generated
// protobuf types have JSON tags too.
var fieldIndexes = indexFields(&NewLink{}, &Edit{}, &Portable{}, &Link{}, &pb.LinkSettings{})

func indexFields(pointers ...any) map[reflect.Type]map[string][]int {
	indexes := map[reflect.Type]map[string][]int{}
	for _, pointer := range pointers {
		byName := map[string][]int{}
		for _, field := range reflect.VisibleFields(reflect.TypeOf(pointer).Elem()) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			byName[name] = field.Index
		}
		indexes[reflect.TypeOf(pointer)] = byName
	}
	return indexes
}

// fieldNamed returns the invalid Value if the struct has no field of that JSON name.
func fieldNamed(pointer any, name string) reflect.Value {
	index, found := fieldIndexes[reflect.TypeOf(pointer)][name]
	if !found {
		return reflect.Value{}
	}
	return reflect.ValueOf(pointer).Elem().FieldByIndex(index)
}
